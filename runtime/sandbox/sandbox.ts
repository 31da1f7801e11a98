import { ProcessDiedError, ToolError } from "../lib/errors.ts";
import { MIB } from "../lib/limits.ts";
import { type FramedProcess, rejectFrame } from "../process/framed_child.ts";
import { type Job, Kind, memoryLimitMessage } from "../process/frames.ts";
import { ProcessMonitor } from "./process_monitor.ts";
import { type ProcessState, processState } from "./process_state.ts";
import { restorePipes } from "./restore_pipes.ts";
import { LimitError, RunChannel, type ScriptHost, type ScriptOutcome } from "./run_channel.ts";

const READY_TIMEOUT_MS = 5000;

/**
 * V8 optimises the interpreter at unpredictable times, and briefly uses up to 30 MB to do so. That should not count
 * against the script. The interpreter cannot use this allowance: `MemoryCap` holds it to the limit.
 */
const COMPILER_ALLOWANCE_BYTES = 48 * MIB;

/** What a forked process takes for itself before it grows: its page tables, and the pages that it has written to. */
const FORKED_BYTES = 6 * MIB;

/** The process died before it received the script, so the script can safely be given to another process. */
export class DiedIdleError extends ToolError {}

/** The process ended before it was ready, perhaps because a file that it loads from is damaged. */
export class BootError extends ToolError {}

interface SandboxOptions {
  /** The name of its pipes to the file process. */
  channel: string;
  /** The most that a run may add to the process's memory. */
  limitBytes: number;
  /** For a forked process, the memory that it shares with its template. */
  sharedBytes?: number;
}

/** The host's handle on one interpreter process. It kills the process if that uses too much memory. */
export class Sandbox implements AsyncDisposable {
  readonly channel: string;
  /** An estimate of the memory that this process alone takes. */
  ownBytes = 0;
  /** Called with each sample of whether the process is computing. */
  onSample?: (isComputing: boolean) => void;

  readonly #child: FramedProcess;
  readonly #options: SandboxOptions;
  #monitor?: ProcessMonitor;
  #cleanBytes = 0;

  /** Resolves to whether the guest waits for a job, or has ended. */
  #ready = Promise.withResolvers<boolean>();
  #tookJob = false;

  /** Ends the run in progress, if there is one. */
  #fail?: (reason: unknown) => void;

  private constructor(child: FramedProcess, options: SandboxOptions) {
    this.channel = options.channel;
    this.#child = child;
    this.#options = options;
    this.#expectReady();

    child.ended.then((how) => {
      this.#monitor?.stop();
      this.#ready.resolve(false);

      const Failure = this.#tookJob ? ProcessDiedError : DiedIdleError;
      this.#fail?.(new Failure("failed", `The sandbox process ${how}`));
    });
  }

  /** Waits for a new process to be ready. */
  static async boot(child: FramedProcess, options: SandboxOptions): Promise<Sandbox> {
    const sandbox = new Sandbox(child, options);
    if (!await sandbox.#ready.promise) throw await notStarted(child);

    const { sharedBytes } = options;
    sandbox.#cleanBytes = sharedBytes ?? (await processState(child.pid))?.bytes ?? 0;
    sandbox.ownBytes = sharedBytes === undefined ? sandbox.#cleanBytes : FORKED_BYTES;
    child.setIdle(true);
    return sandbox;
  }

  get pid(): number {
    return this.#child.pid;
  }

  get ended(): Promise<unknown> {
    return this.#child.ended;
  }

  get alive(): boolean {
    return !this.#child.stopped;
  }

  async isComputing(): Promise<boolean> {
    return (await processState(this.pid))?.isRunnable ?? false;
  }

  /** Rejects with the signal's reason, or with a `ToolError` for a limit or a crash; the process is then killed. */
  async run(job: Job, host: ScriptHost, signal: AbortSignal): Promise<ScriptOutcome> {
    if (!this.alive) throw new DiedIdleError("failed", `The sandbox process ${await this.#child.ended}`);

    const monitor = this.#monitor ??= new ProcessMonitor(this.pid, (state) => this.#check(state));
    const send: FramedProcess["send"] = (kind, id, payload) => {
      const sent = this.#child.send(kind, id, payload);
      monitor.wake();
      return sent;
    };

    const { promise, resolve, reject } = Promise.withResolvers<ScriptOutcome>();
    const channel = new RunChannel({ send }, job, host, (outcome) => {
      this.#fail = undefined;
      this.#expectReady();
      resolve(outcome);
    });

    const abort = () => this.#fail?.(signal.reason);
    this.#fail = (reason) => {
      if (reason instanceof ProcessDiedError) channel.onDied();
      this.#child.onFrame = () => {};
      this.#child.kill();
      reject(reason);
    };

    this.#tookJob = false;
    this.#child.onFrame = (frame) => {
      try {
        if (frame.kind === Kind.attach) restorePipes(this.channel, this.pid);
        if (frame.kind === Kind.started) this.#tookJob = true;
        else channel.receive(frame);
      } catch (error) {
        if (!(error instanceof LimitError)) throw error;
        this.#fail?.(error);
      }
    };

    if (signal.aborted) abort();
    else send(Kind.start, 0, JSON.stringify(job));
    signal.addEventListener("abort", abort);
    this.#child.setIdle(false);

    try {
      return await promise;
    } finally {
      signal.removeEventListener("abort", abort);
      channel.close();
    }
  }

  /** After a run that keeps or rewinds its interpreter, returns whether the process can take another. */
  async waitUntilReady(): Promise<boolean> {
    if (!this.alive) return false;

    const overdue = setTimeout(() => this.#child.kill(), READY_TIMEOUT_MS);
    const isReady = await this.#ready.promise;
    clearTimeout(overdue);

    this.#child.setIdle(true);
    return isReady && this.alive;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#child[Symbol.asyncDispose]();
  }

  #expectReady(): void {
    this.#ready = Promise.withResolvers();
    this.#child.onFrame = (frame) => {
      if (frame.kind !== Kind.ready) rejectFrame(frame);

      this.#child.onFrame = rejectFrame;
      this.#ready.resolve(true);
    };
  }

  #check({ bytes, isRunnable }: ProcessState): void {
    const { limitBytes, sharedBytes } = this.#options;
    this.ownBytes = sharedBytes === undefined ? bytes : FORKED_BYTES + Math.max(bytes - sharedBytes, 0);
    this.onSample?.(isRunnable);
    if (bytes <= this.#cleanBytes + limitBytes + COMPILER_ALLOWANCE_BYTES) return;

    this.#fail?.(new ToolError("limit_exceeded", memoryLimitMessage(limitBytes)));
    this.#child.kill();
  }
}

export async function notStarted(child: FramedProcess): Promise<BootError> {
  return new BootError("failed", `The sandbox did not start: it ${await child.ended}`);
}
