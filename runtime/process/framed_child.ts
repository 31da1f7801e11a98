import { setImmediate as nextTurn } from "node:timers/promises";
import { CappedOutput } from "../lib/capped_output.ts";
import { messageOf } from "../lib/errors.ts";
import { encodeFrame, type Frame, FrameDecoder, MAX_PAYLOAD_BYTES } from "./frames.ts";
import { killGroup, type Reaper, setKeepsHostAlive } from "./reaper.ts";

const READ_BYTES = 64 * 1024;
const STDERR_BYTES = 2000;
const KILL_SIGNALS: (string | null)[] = ["SIGKILL", "SIGTERM"];

/** How long to keep reading a dead child's pipes. A program that it started outside its group can hold them open. */
const DRAIN_MS = 1000;

/** An untrusted process that exchanges frames with the host. */
export interface FramedProcess extends AsyncDisposable {
  readonly pid: number;
  /** Receives each frame. If it throws, the process has broken the protocol and is killed. */
  onFrame: (frame: Frame) => void;
  /** Resolves to a description of how the process ended, after its last frame. */
  readonly ended: Promise<string>;
  /** Whether the process has ended or been told to. */
  readonly stopped: boolean;
  /** Resolves once the frame is written. It never rejects: watch `ended` to learn of a dead process. */
  send(kind: number, id: number, payload: string | Uint8Array): Promise<void>;
  /** An idle process does not keep the host from exiting. One that is being stopped always does. */
  setIdle(idle: boolean): void;
  kill(): void;
}

/** A child of the host that exchanges frames over its stdin and stdout. */
export class FramedChild implements FramedProcess {
  onFrame: (frame: Frame) => void = rejectFrame;
  readonly ended: Promise<string>;

  readonly #process: Deno.ChildProcess;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  #stopped = false;
  #protocolError?: string;
  #wasKilledByOthers = false;

  private constructor(process: Deno.ChildProcess, guard?: Disposable) {
    this.#process = process;
    this.#input = process.stdin.getWriter();
    this.ended = this.#supervise(guard);
  }

  /** The command must be `detached`, with all three streams piped. The child is killed when `signal` aborts. */
  static async spawn(
    command: Pick<Deno.Command, "spawn">,
    reaper: Reaper | undefined,
    signal?: AbortSignal,
  ): Promise<FramedChild> {
    const process = command.spawn();
    const guard = await reaper?.guard(process.pid).catch(async (error) => {
      await new FramedChild(process)[Symbol.asyncDispose]();
      throw error;
    });
    const child = new FramedChild(process, guard);

    const kill = () => child.kill();
    if (signal?.aborted) kill();
    signal?.addEventListener("abort", kill);
    child.ended.then(() => signal?.removeEventListener("abort", kill));
    return child;
  }

  get pid(): number {
    return this.#process.pid;
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  /** Whether it died of a SIGKILL or SIGTERM that we did not send, such as the out-of-memory killer's. */
  get wasKilledByOthers(): boolean {
    return this.#wasKilledByOthers;
  }

  send(kind: number, id: number, payload: string | Uint8Array): Promise<void> {
    return this.#input.write(encodeFrame(kind, id, payload)).catch(() => {});
  }

  setIdle(idle: boolean): void {
    setKeepsHostAlive(this.#process, !idle || this.#stopped);
  }

  kill(): void {
    if (!this.#stopped) killGroup(this.pid);
    this.#stopped = true;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.kill();
    this.setIdle(false);
    await this.ended;
  }

  async #supervise(guard?: Disposable): Promise<string> {
    const stderr = new CappedOutput(STDERR_BYTES);
    const frames = this.#process.stdout.getReader({ mode: "byob" });
    const errors = this.#process.stderr.getReader();
    const drained = Promise.all([this.#readFrames(frames), collect(errors, stderr)]);

    const status = await this.#process.status;
    this.#wasKilledByOthers = KILL_SIGNALS.includes(status.signal) && !this.#stopped;

    // Also kills any process that the child started.
    this.kill();

    const overdue = setTimeout(() => Promise.allSettled([frames.cancel(), errors.cancel()]), DRAIN_MS);
    await drained;
    clearTimeout(overdue);

    guard?.[Symbol.dispose]();
    await this.#input.abort().catch(() => {});

    const how = status.signal ? `was killed by ${status.signal}` : `exited with status ${status.code}`;
    return this.#protocolError ?? `${how}\n${stderr.text()}`.trim();
  }

  async #readFrames(reader: ReadableStreamBYOBReader): Promise<void> {
    const decoder = new FrameDecoder(MAX_PAYLOAD_BYTES);
    // A process that was started early may have sent a frame already, and the caller has yet to set `onFrame`.
    await nextTurn();

    try {
      for (let buffer = new ArrayBuffer(READ_BYTES);;) {
        const { value, done } = await reader.read(new Uint8Array(buffer));
        if (done) return;

        for (const frame of decoder.push(value)) this.onFrame(frame);
        buffer = value.buffer;
      }
    } catch (error) {
      this.#protocolError = `broke the protocol: ${messageOf(error)}`;
      this.kill();
      await reader.cancel().catch(() => {});
    }
  }
}

export function rejectFrame({ kind }: Frame): never {
  throw new Error(`a frame of kind ${kind} came out of turn`);
}

async function collect(reader: ReadableStreamDefaultReader<Uint8Array>, output: CappedOutput): Promise<void> {
  for (let next = await reader.read(); !next.done; next = await reader.read()) output.write(next.value);
}
