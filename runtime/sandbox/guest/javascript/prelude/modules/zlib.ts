/** Node's module in V8 does the work. V8 keeps nothing between calls, so a stream holds its input until that ends. */

import { callPlatform } from "../call_platform.ts";
import { load } from "../natives.ts";
import { Buffer, from } from "../node/buffer.ts";
import { bytesOf, joinBytes } from "../web/text_coding.ts";
import { withCallback } from "./async_forms.ts";
import { invalidType } from "./node_errors.ts";
import { COMPRESSIONS } from "./pure_functions.ts";
import type { Callback, exports as stream, Stream } from "./stream.ts";

const CHUNK_BYTES = 16 * 1024;

function inputOf(data: unknown): Uint8Array {
  if (typeof data === "string") return from(data);
  if (data instanceof ArrayBuffer || ArrayBuffer.isView(data)) return bytesOf(data);
  throw invalidType("buffer", "of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer", data);
}

function createStream(convert: (bytes: Uint8Array) => Buffer): Stream {
  const { Transform } = load<{ exports: typeof stream }>("modules/stream.ts").exports;
  const parts: Uint8Array[] = [];

  const converter: Stream = new Transform({
    transform(chunk: Uint8Array, _encoding: string, done: Callback): void {
      parts.push(new Uint8Array(chunk));
      done();
    },

    flush(done: Callback): void {
      withCallback(convert)(joinBytes(parts.splice(0)), (error: unknown, output = new Buffer(0)) => {
        for (let at = 0; at < output.length; at += CHUNK_BYTES) converter.push(output.subarray(at, at + CHUNK_BYTES));
        done(error);
      });
    },
  });
  return converter;
}

export const exports: Record<string, unknown> = {
  crc32: (data: unknown, start = 0) => callPlatform("crc32", inputOf(data), start),
};

for (const name of COMPRESSIONS) {
  const convert = (data: unknown, { dictionary, ...options }: { dictionary?: unknown } = {}) => {
    const words = dictionary === undefined ? undefined : from(inputOf(dictionary)).toString("hex");
    return from(callPlatform("compress", inputOf(data), name, options, words).buffer);
  };

  exports[`${name}Sync`] = convert;
  exports[name] = withCallback(convert);
  exports[`create${name[0]!.toUpperCase()}${name.slice(1)}`] = (options?: object) =>
    createStream((bytes) => convert(bytes, options));
}
