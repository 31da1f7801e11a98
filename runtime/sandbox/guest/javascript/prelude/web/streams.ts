/** Web streams: those of the `web-streams-polyfill` package, and the transforms that it lacks. */

import { load } from "../natives.ts";
import { bytesOf, joinBytes, TextDecoder, TextEncoder } from "./text_coding.ts";

type Convert = (bytes: Uint8Array) => Uint8Array;

const CHUNK_BYTES = 64 * 1024;

/** The functions of `zlib` that compress and decompress each format. */
const FORMATS: Record<string, [string, string]> = {
  "brotli": ["brotliCompressSync", "brotliDecompressSync"],
  "deflate": ["deflateSync", "inflateSync"],
  "deflate-raw": ["deflateRawSync", "inflateRawSync"],
  "gzip": ["gzipSync", "gunzipSync"],
};

const polyfill = load<typeof globalThis>("web-streams-polyfill.mjs");

export const { ReadableStream, TransformStream, WritableStream } = polyfill;

export function streamOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
  let at = 0;

  return new ReadableStream({
    type: "bytes",
    pull(controller) {
      if (at < bytes.length) return controller.enqueue(bytes.slice(at, at += CHUNK_BYTES));
      controller.close();
      controller.byobRequest?.respond(0);
    },
  });
}

/** Whether anything has read from the stream, or cancelled it. The standard has no public way to ask. */
export function isDisturbed(stream: ReadableStream<unknown>): boolean {
  return Reflect.get(stream, "_disturbed");
}

class StreamPair<Input> {
  readonly readable: ReadableStream<unknown>;
  readonly writable: WritableStream<Input>;

  /** `convert` is given `undefined` at the end. It returns the chunks to pass on, of which empty ones are left out. */
  constructor(convert: (chunk?: Input) => (string | Uint8Array)[]) {
    const pass = (chunks: (string | Uint8Array)[], controller: TransformStreamDefaultController) =>
      chunks.forEach((chunk) => chunk.length > 0 && controller.enqueue(chunk));

    const { readable, writable } = new TransformStream<Input>({
      transform(chunk, controller) {
        if (chunk === undefined) throw new TypeError("A chunk must not be undefined.");
        pass(convert(chunk), controller);
      },
      flush: (controller) => pass(convert(), controller),
    });
    [this.readable, this.writable] = [readable, writable];
  }
}

class TextDecoderStream extends StreamPair<Uint8Array> {
  readonly encoding: string;

  constructor(label?: string, options?: TextDecoderOptions) {
    const decoder = new TextDecoder(label, options);
    super((chunk) => [decoder.decode(chunk, { stream: chunk !== undefined })]);
    this.encoding = decoder.encoding;
  }
}

class TextEncoderStream extends StreamPair<unknown> {
  readonly encoding = "utf-8";

  constructor() {
    let held = "";

    super((chunk) => {
      // A surrogate pair may span two chunks.
      const text = held + String(chunk === undefined ? "" : chunk);
      held = chunk !== undefined && /[\uD800-\uDBFF]/.test(text.slice(-1)) ? text.slice(-1) : "";
      return [new TextEncoder().encode(text.slice(0, text.length - held.length))];
    });
  }
}

/** Like the streams of `zlib`, it holds its input until that ends. */
function throughZlib(format: string, direction: 0 | 1): (chunk?: Uint8Array | string) => Uint8Array[] {
  if (!Object.hasOwn(FORMATS, format)) throw new TypeError(`The argument 'format' is invalid. Received '${format}'`);

  const convert = load<{ exports: Record<string, Convert> }>("modules/zlib.ts").exports[FORMATS[format]![direction]]!;
  const parts: Uint8Array[] = [];

  return (chunk) => {
    if (chunk !== undefined) {
      parts.push(typeof chunk === "string" ? new TextEncoder().encode(chunk) : bytesOf(chunk).slice());
      return [];
    }
    const output = bytesOf(convert(joinBytes(parts.splice(0))));
    const length = Math.ceil(output.length / CHUNK_BYTES);
    return Array.from({ length }, (_, index) => output.slice(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES));
  };
}

class CompressionStream extends StreamPair<Uint8Array> {
  constructor(format: string) {
    super(throughZlib(format, 0));
  }
}

class DecompressionStream extends StreamPair<Uint8Array> {
  constructor(format: string) {
    super(throughZlib(format, 1));
  }
}

/** The module `stream/web`. */
export const exports = { ...polyfill, CompressionStream, DecompressionStream, TextDecoderStream, TextEncoderStream };
