import type { Progress } from "../journal/entry.ts";
import type { RunLog } from "../journal/run_log.ts";
import type { OutputStream } from "../sandbox/exchange.ts";
import type { Secrets } from "../secrets.ts";
import { type OutputListener, RunOutput } from "./run_output.ts";
import type { RunResult } from "./script.ts";

interface TranscriptOptions {
  maxBytes: number;
  printedBefore: Progress["printed"];
  secrets: Secrets;
  log?: RunLog;
  listener?: OutputListener;
}

/** All that a run prints, on its way to the result, the journal and whoever is listening. */
export class Transcript {
  readonly #options: TranscriptOptions;
  readonly #streams: Record<OutputStream, RunOutput>;
  /** The stream that has text waiting for the end of this turn. */
  #waiting?: OutputStream;

  constructor(options: TranscriptOptions) {
    const { maxBytes, printedBefore, secrets } = this.#options = options;

    this.#streams = {
      stdout: new RunOutput(maxBytes, printedBefore?.stdout ?? 0, secrets),
      stderr: new RunOutput(maxBytes, printedBefore?.stderr ?? 0, secrets),
    };
  }

  get printed(): Progress["printed"] {
    return { stdout: this.#streams.stdout.printed, stderr: this.#streams.stderr.printed };
  }

  /** Lines that arrive together are passed on together. */
  write(stream: OutputStream, bytes: Uint8Array): void {
    if (this.#waiting && this.#waiting !== stream) this.#passOn(this.#waiting);
    if (!this.#waiting) queueMicrotask(() => this.#waiting && this.#passOn(this.#waiting));

    this.#waiting = stream;
    this.#streams[stream].write(bytes);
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
    const text = this.#streams[stream].take({ isEnd });
    if (text === "") return;

    if (isWithinCap) log?.append("output", 0, JSON.stringify({ stream, text }));
    if (!listener) return;

    // Once it is on record as printed, a resume will not print it again.
    log?.flush({ evenIfIdle: true });
    listener(text, stream);
  }
}
