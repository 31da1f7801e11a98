import { messageOf } from "../lib/errors.ts";
import { type FramedProcess, rejectFrame } from "../process/framed_child.ts";
import { encodeFrame, type Frame, FrameDecoder, MAX_PAYLOAD_BYTES, textOf } from "../process/frames.ts";

const FIRST_READ_BYTES = 2048;
const MAX_READ_BYTES = 256 * 1024;

/** A process that a template has forked. It talks to the host over a socket of its own. */
export class ForkedChild implements FramedProcess {
  onFrame: (frame: Frame) => void = rejectFrame;
  readonly ended: Promise<string>;
  /** 0 until the child's first frame, which it sends before it has run any script. */
  pid = 0;

  readonly #socket: Deno.Conn;
  /** Resolves when all frames so far are written. It is absent if they are. */
  #writing?: Promise<void>;
  #stopped = false;
  #isClosed = false;

  /** `reap` has the template collect the process, and resolves to a description of how it ended. */
  constructor(socket: Deno.Conn, reap: () => Promise<string>) {
    this.#socket = socket;
    this.ended = this.#readFrames().then(async (protocolError) => {
      const how = await reap();
      return protocolError ?? how;
    });
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  send(kind: number, id: number, payload: string | Uint8Array): Promise<void> {
    const frame = encodeFrame(kind, id, payload);
    const written = this.#writing = this.#writing?.then(() => this.#write(frame)) ?? this.#write(frame);

    return written.then(() => {
      if (this.#writing === written) this.#writing = undefined;
    });
  }

  setIdle(idle: boolean): void {
    if (idle && !this.#stopped) this.#socket.unref();
    else this.#socket.ref();
  }

  /** The socket stays open until the process is gone, so that the template does not have to wait for that. */
  kill(): void {
    if (this.#stopped) return;
    this.#stopped = true;

    try {
      if (this.pid === 0) this.disconnect();
      else Deno.kill(this.pid, "SIGKILL");
    } catch {
      // Its template has died too, and another process has collected it.
    }
  }

  /** Stops listening to the child, which is then collected. Its process id must not be used again. */
  disconnect(): void {
    this.#socket.ref();
    if (!this.#isClosed) this.#socket.close();
    this.#stopped = this.#isClosed = true;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.setIdle(false);
    this.kill();
    await this.ended;
  }

  async #write(frame: Uint8Array): Promise<void> {
    try {
      for (let at = 0; at < frame.length;) at += await this.#socket.write(at === 0 ? frame : frame.subarray(at));
    } catch {
      // The child has ended, and `ended` says how.
    }
  }

  /** Resolves at the end of the stream, to a description of the protocol error if there was one. */
  async #readFrames(): Promise<string | undefined> {
    const decoder = new FrameDecoder(MAX_PAYLOAD_BYTES);
    let buffer = new Uint8Array(FIRST_READ_BYTES);

    try {
      for (let count; (count = await this.#socket.read(buffer).catch(() => null)) !== null;) {
        for (const frame of decoder.push(buffer.subarray(0, count))) {
          this.pid ||= Number(textOf(frame));
          this.onFrame(frame);
        }
        if (count === buffer.length && count < MAX_READ_BYTES) buffer = new Uint8Array(MAX_READ_BYTES);
      }
    } catch (error) {
      return `broke the protocol: ${messageOf(error)}`;
    } finally {
      this.disconnect();
    }
  }
}
