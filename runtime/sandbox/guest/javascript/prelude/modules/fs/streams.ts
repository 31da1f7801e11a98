/** `ReadStream` and `WriteStream`. They are apart from the rest of `fs`, because `stream` is slow to compile. */

import { Buffer } from "../../node/buffer.ts";
import { withCallback } from "../async_forms.ts";
import { checkInteger } from "../node_errors.ts";
import { exports as stream } from "../stream.ts";
import type { Callback, Stream } from "../stream_types.ts";
import { type Options, optionsOf, pathOf } from "./arguments.ts";
import { close, fsync, open, read, writev } from "./descriptors.ts";
import { FileHandle } from "./file_handle.ts";

interface StreamOptions extends Options {
  flags?: unknown;
  fd?: number | FileHandle | null;
  autoClose?: boolean;
  start?: number;
  end?: number;
}

const CHUNK_BYTES = 64 * 1024;

/** A signal that has aborted already fails the stream, and not the call that creates it. */
function streamOptions(given: unknown): StreamOptions {
  const options = typeof given === "string" ? { encoding: given } : Object(given);
  return { ...optionsOf({ ...options, signal: undefined }), signal: options.signal };
}

/** What the two kinds share: the opening and the closing of the file. */
function overFile(Base: typeof stream.Readable, defaultFlags: string) {
  let adopted: object | undefined;

  function Adopting(this: object, options: object): object {
    const self = adopted ?? this;
    adopted = undefined;
    Reflect.apply(Base, self, [options]);
    return self;
  }
  Adopting.prototype = Base.prototype;

  return class extends (Adopting as unknown as typeof Base) {
    /** `graceful-fs` inherits by applying the constructor to an object of its own, which a class does not allow. */
    static override apply(self: object, args: ArrayLike<unknown>): void {
      adopted = self;
      try {
        Reflect.construct(this, Array.from(args));
      } finally {
        adopted = undefined;
      }
    }

    path: unknown;
    fd: number | null;
    /** Without a `start`, the descriptor's own position is used. */
    pos?: number;
    readonly #options: StreamOptions;

    constructor(path: unknown, options: StreamOptions) {
      super({ highWaterMark: CHUNK_BYTES, ...options, autoDestroy: options.autoClose ?? true });
      this.#options = options;
      this.fd = options.fd instanceof FileHandle ? options.fd.fd : options.fd ?? null;
      this.pos = options.start === undefined ? undefined : checkInteger("start", options.start);

      if (this.fd !== null) return;
      const text = pathOf(path);
      this.path = path instanceof Uint8Array ? path : text;
    }

    get pending(): boolean {
      return this.fd === null;
    }

    _construct(done: Callback): void {
      if (this.fd !== null) return done();

      const { flags = defaultFlags, mode } = this.#options;
      withCallback(() => this.fd = open(this.path, flags, mode))((error: unknown) => {
        done(error);
        if (error) return;

        this.emit("open", this.fd);
        this.emit("ready");
      });
    }

    _destroy(cause: unknown, done: Callback): void {
      const { fd } = this;
      this.fd = null;
      if (this.#options.fd instanceof FileHandle) this.#options.fd.fd = -1;

      withCallback(() => {
        if (fd === null) return;
        if (this.#options.flush) fsync(fd);
        close(fd);
      })((error: unknown) => done(cause ?? error));
    }
  };
}

export class ReadStream extends overFile(stream.Readable, "r") {
  bytesRead = 0;
  readonly #length: number;

  constructor(path: unknown, given?: unknown) {
    const options = streamOptions(given);
    const { start = 0, end = Infinity } = options;

    super(path, options);
    this.#length = (end === Infinity ? end : checkInteger("end", end, start)) - start + 1;
  }

  _read(size: number): void {
    const buffer = new Buffer(Math.min(size, this.#length - this.bytesRead));

    withCallback(read)(this.fd, buffer, { position: this.pos }, (error: unknown, count: number) => {
      if (error) return this.destroy(error);

      this.bytesRead += count;
      if (this.pos !== undefined) this.pos += count;
      this.push(count > 0 ? new Buffer(buffer.buffer.transferToFixedLength(count)) : null);
    });
  }

  close(callback?: Callback): void {
    whenClosed(this, callback);
    this.destroy();
  }
}

export class WriteStream extends overFile(stream.Writable, "w") {
  bytesWritten = 0;

  constructor(path: unknown, given?: unknown) {
    const options = streamOptions(given);
    super(path, { ...options, defaultEncoding: options.encoding ?? undefined } as StreamOptions);
  }

  _writev(chunks: { chunk: Uint8Array }[], done: Callback): void {
    withCallback(writev)(this.fd, chunks.map(({ chunk }) => chunk), this.pos, (error: unknown, count = 0) => {
      this.bytesWritten += count;
      if (this.pos !== undefined) this.pos += count;
      done(error);
    });
  }

  close(callback?: Callback): void {
    whenClosed(this, callback);
    this.once("finish", () => this.destroy()).end();
  }
}

function whenClosed(closing: Stream, callback?: Callback): void {
  if (callback && closing.closed) withCallback(() => {})(callback);
  else if (callback) closing.once("close", callback);
}

export const createReadStream = (path: unknown, options?: unknown): ReadStream => new ReadStream(path, options);
export const createWriteStream = (path: unknown, options?: unknown): WriteStream => new WriteStream(path, options);
