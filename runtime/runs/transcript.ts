import type { Progress } from "../journal/entry.ts";
import type { RunLog } from "../journal/run_log.ts";
import { lastLineStart } from "../lib/text.ts";
import type { OutputStream } from "../sandbox/run_channel.ts";
import { type OutputListener, RunOutput } from "./run_output.ts";
import type { RunResult } from "./script.ts";

interface TranscriptOptions {
  maxBytes: number;
  /** Where an earlier go at the run had got to. */
  before?: Progress;
  log?: RunLog;
  listener?: OutputListener;
}

/** All that a run prints, on its way to the result, the journal and whoever is listening. */
export class Transcript {
  readonly #options: TranscriptOptions;
  readonly #streams: Record<OutputStream, RunOutput>;
  /** Each entry is masked by itself, so a line waits here until it is whole. */
  readonly #unlogged: Record<OutputStream, string>;
  /** The stream that has text waiting for the end of this turn. */
  #waiting?: OutputStream;

  constructor(options: TranscriptOptions) {
    const { maxBytes, before } = this.#options = options;

    this.#unlogged = { stdout: "", stderr: "", ...before?.unlogged };
    this.#streams = {
      stdout: new RunOutput(maxBytes, before?.printed?.stdout ?? 0),
      stderr: new RunOutput(maxBytes, before?.printed?.stderr ?? 0),
    };
  }

  get progress(): Pick<Progress, "printed" | "unlogged"> {
    const { stdout, stderr } = this.#streams;
    return { printed: { stdout: stdout.printed, stderr: stderr.printed }, unlogged: { ...this.#unlogged } };
  }

  /** Lines that arrive together are passed on together. */
  write(stream: OutputStream, bytes: Uint8Array): void {
    if (this.#waiting && this.#waiting !== stream) this.#passOn(this.#waiting);
    if (!this.#waiting) queueMicrotask(() => this.flush());

    this.#waiting = stream;
    this.#streams[stream].write(bytes);
  }

  /** Passes on what is waiting, so that it comes before whatever happens next. */
  flush(): void {
    if (this.#waiting) this.#passOn(this.#waiting);
  }

  end(): Pick<RunResult, "output" | "stderr" | "truncated"> {
    const { stdout, stderr } = this.#streams;
    for (const stream of ["stdout", "stderr"] as const) this.#passOn(stream, { isEnd: true });

    return {
      output: stdout.kept.text(),
      stderr: stderr.kept.text(),
      truncated: stdout.kept.truncated || stderr.kept.truncated,
    };
  }

  #passOn(stream: OutputStream, { isEnd = false } = {}): void {
    const { maxBytes, log, listener } = this.#options;
    this.#waiting = undefined;

    const isWithinCap = this.#streams[stream].printed < maxBytes;
    const text = this.#streams[stream].take();
    if (isWithinCap) this.#record(stream, text, isEnd);
    if (!listener || text === "") return;

    // Once it is on record as printed, a resume will not print it again.
    log?.flush({ evenIfIdle: true });
    listener(text, stream);
  }

  #record(stream: OutputStream, added: string, isEnd: boolean): void {
    const all = this.#unlogged[stream] + added;
    const text = isEnd ? all : all.slice(0, lastLineStart(all));

    this.#unlogged[stream] = all.slice(text.length);
    if (text !== "") this.#options.log?.append("output", 0, JSON.stringify({ stream, text }));
  }
}
