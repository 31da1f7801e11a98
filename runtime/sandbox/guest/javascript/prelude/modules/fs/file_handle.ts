/** What `open` of `fs/promises` returns, and the other promise forms that are more than their blocking ones. */

import { define } from "../../built_ins.ts";
import { load } from "../../natives.ts";
import { Buffer } from "../../node/buffer.ts";
import { withPromise } from "../async_forms.ts";
import { withCode } from "../node_errors.ts";
import { dataOf, optionsOf } from "./arguments.ts";
import * as files from "./descriptors.ts";

type Streams = Record<"createReadStream" | "createWriteStream", (path: unknown, options: unknown) => object>;

const DEFAULT_READ_BYTES = 16 * 1024;

export const streams = (): Streams => load("modules/fs/streams.ts");

export class FileHandle {
  fd: number;

  constructor(fd: number) {
    this.fd = fd;
  }

  close(): Promise<void> {
    const { fd } = this;
    this.fd = -1;
    return withPromise(() => fd < 0 ? undefined : files.close(fd))();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  writeFile(data: unknown, options?: unknown): Promise<void> {
    return writeFile(this, data, options);
  }

  appendFile(data: unknown, options?: unknown): Promise<void> {
    return writeFile(this, data, options);
  }

  createReadStream(options?: unknown): object {
    return streams().createReadStream(undefined, { ...optionsOf(options), fd: this });
  }

  createWriteStream(options?: unknown): object {
    return streams().createWriteStream(undefined, { ...optionsOf(options), fd: this });
  }

  readLines(options?: unknown): object {
    const { createInterface } =
      load<{ exports: { createInterface(input: object): object } }>("modules/readline.ts").exports;
    return createInterface({ input: this.createReadStream(options) });
  }
}

const METHODS = {
  chmod: files.fchmod,
  chown: files.fchown,
  datasync: files.fdatasync,
  readFile: files.readFile,
  stat: files.fstat,
  sync: files.fsync,
  truncate: files.ftruncate,
  utimes: files.futimes,
  read: readResult,
  write: writeResult,
  readv: (fd: number, buffers: [], position?: number) => ({ bytesRead: files.readv(fd, buffers, position), buffers }),
  writev: (fd: number, buffers: [], at?: number) => ({ bytesWritten: files.writev(fd, buffers, at), buffers }),
};

for (const [name, work] of Object.entries(METHODS)) {
  define(FileHandle.prototype, {
    [name](this: FileHandle, ...args: unknown[]) {
      return withPromise(() => Reflect.apply(work, undefined, [fileOf(this), ...args]))();
    },
  });
}

/** The descriptor of a handle. Anything else is returned as it is. */
export function fileOf(file: unknown): unknown {
  if (!(file instanceof FileHandle)) return file;
  if (file.fd < 0) throw withCode(new Error("file closed"), "EBADF");
  return file.fd;
}

/** The buffer may be among the options, or be left out. */
export function readResult(fd: number, first?: unknown, ...rest: unknown[]): { bytesRead: number; buffer: unknown } {
  if (ArrayBuffer.isView(first)) return { bytesRead: files.read(fd, first, ...rest), buffer: first };

  const { buffer = new Buffer(DEFAULT_READ_BYTES) } = Object(first);
  return { bytesRead: files.read(fd, buffer, first), buffer };
}

export function writeResult(
  fd: number,
  buffer: unknown,
  ...rest: unknown[]
): { bytesWritten: number; buffer: unknown } {
  return { bytesWritten: files.write(fd, buffer, ...rest), buffer };
}

/** This form also takes an iterable or a stream. */
export async function writeFile(file: unknown, data: unknown, given?: unknown): Promise<void> {
  const isIterable = Symbol.iterator in Object(data) || Symbol.asyncIterator in Object(data);
  if (!isIterable || typeof data === "string" || ArrayBuffer.isView(data)) {
    return await withPromise(files.writeFile)(fileOf(file), data, given);
  }

  const { flag, mode, encoding } = optionsOf(given);
  const fd = file instanceof FileHandle ? fileOf(file) as number : files.open(file, flag ?? "w", mode);

  try {
    for await (const chunk of data as AsyncIterable<unknown>) files.write(fd, dataOf(chunk, encoding));
  } finally {
    if (!(file instanceof FileHandle)) files.close(fd);
  }
}
