import { ProcessDiedError, ToolError } from "../lib/errors.ts";
import { MIB } from "../lib/limits.ts";
import { type FramedChild, rejectFrame } from "../process/framed_child.ts";
import { type Job, Kind, memoryLimitMessage, textOf } from "../process/frames.ts";
import { LimitError, RunChannel, type ScriptHost, type ScriptOutcome } from "./run_channel.ts";

const BUSY_CHECK_MS = 20;
const IDLE_CHECK_MS = 1000;
const REWIND_TIMEOUT_MS = 5000;

/** Wasm memory never shrinks, so a process that has grown by more than this is not kept. */
const MAX_GROWTH_BYTES = 80 * MIB;

/**
 * V8 optimises the interpreter on other threads at unpredictable times, and briefly uses up to 30 MB to do so. That
 * should not count against the script. The interpreter cannot use this allowance: `MemoryCap` holds it to the limit.
 */
const COMPILER_ALLOWANCE_BYTES = 48 * MIB;

/** The process died before it received the script, so the script can safely be given to another process. */
export class DiedIdleError extends ToolError {}

/** The host's handle on one interpreter process. It kills the process if that uses too much memory. */
export class Sandbox implements AsyncDisposable {
  /** The name of its pipes to the file process. Only Python has files. */
  readonly channel?: string;

  readonly #child: FramedChild;
  readonly #memoryBytes: number;

  /** Resolves to the resident size that the guest reports when it is next clean. */
  #clean = Promise.withResolvers<number | undefined>();
  #tookJob = false;
  #bootSize = 0;
  #warmSize = 0;
  #memoryCheck?: ReturnType<typeof setTimeout>;

  /** Ends the run in progress, if there is one. */
  #fail?: (reason: unknown) => void;

  private constructor(child: FramedChild, memoryBytes: number, channel?: string) {
    this.channel = channel;
    this.#child = child;
    this.#memoryBytes = memoryBytes;
    this.#expectClean();

    child.ended.then((how) => {
      clearTimeout(this.#memoryCheck);
      this.#clean.resolve(undefined);

      const Failure = this.#tookJob ? ProcessDiedError : DiedIdleError;
      this.#fail?.(new Failure("failed", `The sandbox process ${how}`));
    });
  }

  /** Waits for a new child to load its interpreter. */
  static async boot(child: FramedChild, memoryBytes: number, channel?: string): Promise<Sandbox> {
    const sandbox = new Sandbox(child, memoryBytes, channel);

    const size = await sandbox.#clean.promise;
    if (size === undefined) throw new ToolError("failed", `The sandbox did not start: it ${await child.ended}`);

    sandbox.#bootSize = sandbox.#warmSize = size;
    child.setIdle(true);
    return sandbox;
  }

  get pid(): number {
    return this.#child.pid;
  }

  get ended(): Promise<unknown> {
    return this.#child.ended;
  }

  /** Rejects with the signal's reason, or with a `ToolError` for a limit or a crash; the process is then killed. */
  async run(job: Job, host: ScriptHost, signal: AbortSignal): Promise<ScriptOutcome> {
    const { promise, resolve, reject } = Promise.withResolvers<ScriptOutcome>();
    const channel = new RunChannel(this.#child, job, host, (outcome) => {
      this.#fail = undefined;
      this.#expectClean();
      resolve(outcome);
    });

    const abort = () => this.#fail?.(signal.reason);
    this.#fail = (reason) => {
      this.#child.onFrame = () => {};
      this.#child.kill();
      reject(reason);
    };
    signal.addEventListener("abort", abort);

    this.#child.setIdle(false);
    this.#tookJob = false;
    this.#child.onFrame = (frame) => {
      try {
        if (frame.kind === Kind.started) this.#tookJob = true;
        else channel.receive(frame);
      } catch (error) {
        if (!(error instanceof LimitError)) throw error;
        this.#fail?.(error);
      }
    };
    this.#child.send(Kind.start, 0, JSON.stringify(job));
    this.#watchMemory(BUSY_CHECK_MS);
    if (signal.aborted) abort();

    try {
      return await promise;
    } finally {
      signal.removeEventListener("abort", abort);
      channel.close();
    }
  }

  /** After a run, waits for the guest to rewind. Returns whether the process can be reused. */
  async waitForRewind(): Promise<boolean> {
    const size = await this.#nextReady();
    if (size === undefined || size > this.#bootSize + MAX_GROWTH_BYTES) return false;

    this.#warmSize = size;
    return this.alive;
  }

  /** The same for a run that kept its interpreter. The memory that it holds still counts against the limit. */
  async waitUntilReady(): Promise<boolean> {
    return await this.#nextReady() !== undefined && this.alive;
  }

  get alive(): boolean {
    return !this.#child.stopped;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#child[Symbol.asyncDispose]();
  }

  async #nextReady(): Promise<number | undefined> {
    if (this.#child.stopped) return undefined;

    const overdue = setTimeout(() => this.#child.kill(), REWIND_TIMEOUT_MS);
    const size = await this.#clean.promise;
    clearTimeout(overdue);

    this.#child.setIdle(true);
    return size;
  }

  #expectClean(): void {
    this.#clean = Promise.withResolvers();
    this.#child.onFrame = (frame) => {
      if (frame.kind !== Kind.ready) rejectFrame(frame);

      this.#child.onFrame = rejectFrame;
      this.#clean.resolve(Number(textOf(frame)) || 0);
    };
  }

  /** This continues between runs, because a script that has taken over its process can keep running after `done`. */
  #watchMemory(delay: number): void {
    clearTimeout(this.#memoryCheck);

    this.#memoryCheck = setTimeout(async () => {
      const size = await residentSize(this.#child.pid);
      if (!this.alive) return;
      if (size <= this.#warmSize + this.#memoryBytes + COMPILER_ALLOWANCE_BYTES) {
        return this.#watchMemory(this.#fail ? BUSY_CHECK_MS : IDLE_CHECK_MS);
      }

      this.#fail?.(new ToolError("limit_exceeded", memoryLimitMessage(this.#memoryBytes)));
      this.#child.kill();
    }, delay);
    Deno.unrefTimer(this.#memoryCheck);
  }
}

/** The resident memory of a process in bytes, as the system reports it. It is 0 if the process is gone. */
export async function residentSize(pid: number): Promise<number> {
  try {
    if (Deno.build.os === "linux") {
      const status = Deno.readTextFileSync(`/proc/${pid}/status`);
      const kilobytes = Array.from(status.matchAll(/^Vm(?:RSS|Swap):\s*(\d+)/gm), ([, amount]) => Number(amount));
      return 1024 * kilobytes.reduce((sum, amount) => sum + amount, 0);
    }

    const { stdout } = await new Deno.Command("/bin/ps", { args: ["-o", "rss=", "-p", String(pid)] }).output();
    return 1024 * Number(new TextDecoder().decode(stdout));
  } catch {
    return 0;
  }
}
