import { Buffer } from "node:buffer";
import type { Socket } from "node:net";
import { MIB } from "../../../runtime/lib/limits.ts";
import type { Channel } from "../remote/transport.ts";
import type { Docker } from "./engine.ts";

const HEADER_BYTES = 8;
const STDERR_FRAME = 2;

/** Runs a program in a container, in two requests. If the engine answers with an error, the program has not started. */
export async function execIn(container: Docker.Container, command: string[]): Promise<ExecChannel> {
  const exec = await container.exec({ Cmd: command, AttachStdin: true, AttachStdout: true, AttachStderr: true });
  return new ExecChannel(await exec.start({ hijack: true, stdin: true }) as Socket);
}

/** The streams of a connection that the engine has handed over. dockerode's own splitter has no back-pressure. */
export class ExecChannel implements Channel {
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;

  readonly #socket: Socket;
  readonly #ended = Promise.withResolvers<void>();
  /** The outputs that are still read, by whether they are stderr. */
  readonly #outputs = new Map<boolean, ReadableStreamDefaultController<Uint8Array>>();
  #header = Buffer.alloc(0);
  #frame = { isStderr: false, bytesLeft: 0 };

  constructor(socket: Socket) {
    this.#socket = socket;
    this.stdout = this.#output(false);
    this.stderr = this.#output(true);
    this.stdin = new WritableStream({
      write: (chunk) => this.#write(chunk),
      close: () => void socket.end(),
      abort: () => void socket.end(),
    });

    socket.setNoDelay(true);
    socket.on("data", (chunk: Buffer) => this.#receive(chunk));
    for (const event of ["end", "error", "close"]) socket.on(event, () => this.close());
  }

  /** Settles when the program's outputs have ended, or the channel is closed or lost. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  close(): Promise<void> {
    this.#socket.destroy();
    for (const output of this.#outputs.values()) output.close();
    this.#outputs.clear();

    this.#ended.resolve();
    return this.ended;
  }

  #write(chunk: Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => {
      const onClose = () => reject(new Error("The command's input is closed."));
      this.#socket.once("close", onClose);

      this.#socket.write(chunk, (error) => {
        this.#socket.off("close", onClose);
        if (error) reject(error);
        else resolve();
      });
    });
  }

  #output(isStderr: boolean): ReadableStream<Uint8Array> {
    return new ReadableStream<Uint8Array>({
      start: (controller) => void this.#outputs.set(isStderr, controller),
      pull: () => this.#applyBackpressure(),
      cancel: () => {
        this.#outputs.delete(isStderr);
        this.#applyBackpressure();
      },
    }, new ByteLengthQueuingStrategy({ highWaterMark: MIB }));
  }

  #applyBackpressure(): void {
    const isFull = this.#outputs.values().some((output) => (output.desiredSize ?? 0) <= 0);

    if (isFull) this.#socket.pause();
    else this.#socket.resume();
  }

  #receive(chunk: Buffer): void {
    while (chunk.length > 0) {
      const part = chunk.subarray(0, this.#frame.bytesLeft || HEADER_BYTES - this.#header.length);
      chunk = chunk.subarray(part.length);

      if (this.#frame.bytesLeft > 0) {
        this.#frame.bytesLeft -= part.length;
        this.#outputs.get(this.#frame.isStderr)?.enqueue(new Uint8Array(part));
      } else {
        this.#readHeader(part);
      }
    }
    this.#applyBackpressure();
  }

  #readHeader(part: Buffer): void {
    this.#header = Buffer.concat([this.#header, part]);
    if (this.#header.length < HEADER_BYTES) return;

    this.#frame = { isStderr: this.#header[0] === STDERR_FRAME, bytesLeft: this.#header.readUInt32BE(4) };
    this.#header = Buffer.alloc(0);
  }
}
