import type { RunLog } from "../journal/run_log.ts";
import { ToolError } from "../lib/errors.ts";
import { MIB } from "../lib/limits.ts";
import type { Guest, GuestObserver, OutputStream, PackageReader, Reply, ScriptHost } from "../sandbox/run_channel.ts";
import type { Deadline } from "./deadline.ts";
import type { RunDisplays } from "./displays/run_displays.ts";
import type { Replay } from "./replay.ts";
import type { RunCalls } from "./run_calls.ts";
import type { Transcript } from "./transcript.ts";
import type { RunWaits } from "./waits/run_waits.ts";

/** Several times what a well-behaved guest sends. Later readings are not kept, so a resume may then diverge. */
const MAX_CLOCK_CHARS = 16 * MIB;

interface RunParts {
  transcript: Transcript;
  calls: RunCalls;
  displays: RunDisplays;
  deadline: Deadline;
  log?: RunLog;
  replay?: Replay;
  waits?: RunWaits;
  /** Aborts when the run is being stopped. */
  signal: AbortSignal;
  fail(error: ToolError): void;
}

/** Passes each request of a script to the part of its run that answers it. Both engines use this. */
export class RunScriptHost implements ScriptHost {
  /** Called when the script is about to use files. An engine that serves files sets it. */
  attachFiles = (): void => {};
  /** Gives the script its packages. An engine that has any sets it. */
  packageReader?: PackageReader;

  readonly #run: RunParts;
  #clockChars = 0;

  constructor(run: RunParts) {
    this.#run = run;
  }

  print(stream: OutputStream, bytes: Uint8Array): void {
    this.#run.transcript.write(stream, bytes);
  }

  /** Adds a line of Talaria's own to stderr, in brackets. */
  printNote(note: string): void {
    this.print("stderr", new TextEncoder().encode(`[${note}]\n`));
  }

  call(id: number, frame: string, signal: AbortSignal): Promise<Reply> {
    this.#run.transcript.flush();
    return this.#run.calls.fromScript(id, frame, signal);
  }

  display(request: string): string {
    return this.#run.displays.receive(request);
  }

  recordClock(readings: string): void {
    this.#clockChars += readings.length;
    if (this.#clockChars <= MAX_CLOCK_CHARS) this.#run.log?.append("clock", 0, readings);
  }

  async commit(): Promise<void> {
    const { log, signal, fail } = this.#run;

    try {
      if (!log?.isDeferred) await log?.commit(signal);
    } catch (error) {
      fail(ToolError.from(error));
    }
  }

  /** The time that it takes to fetch a package does not count against the script. */
  async readPackage(request: string): Promise<Uint8Array> {
    if (!this.packageReader) throw new Error("This run has no packages.");

    using _pause = this.#run.deadline.pause();
    return await this.packageReader(request);
  }

  observe(guest: Guest): GuestObserver | undefined {
    return this.#run.waits?.observe(guest);
  }

  hasFired(timer: number): boolean {
    return this.#run.replay?.wasDelivered(timer) ?? false;
  }

  deliver(id: number, send: () => void): void {
    const { replay, log, signal } = this.#run;
    if (signal.aborted) return;

    const due = replay && !replay.isCaughtUp ? replay.offer(id, send) : [[id, send] as const];
    for (const [dueId, sendDue] of due) {
      log?.append("delivery", dueId);
      sendDue();
    }
  }
}
