/** Node's module in V8 does the work. V8 keeps nothing between calls, so a stream holds its input until that ends. */

import { callPlatform } from "../call_platform.ts";
import { load } from "../natives.ts";
import { Buffer, from } from "../node/buffer.ts";
import { bytesOf, joinBytes } from "../web/text_coding.ts";
import { withCallback } from "./async_forms.ts";
import { invalidType } from "./node_errors.ts";
import { COMPRESSIONS } from "./pure_functions.ts";
import type { exports as stream } from "./stream.ts";
import type { Callback, Stream } from "./stream_types.ts";

type StreamClass = new (options?: object) => Stream;

const CHUNK_BYTES = 16 * 1024;

function inputOf(data: unknown): Uint8Array {
  if (typeof data === "string") return from(data);
  if (data instanceof ArrayBuffer || ArrayBuffer.isView(data)) return bytesOf(data);
  throw invalidType("buffer", "of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer", data);
}

/** It is a function rather than a class, because packages inherit from it in both ways. */
function streamClass(name: string, convert: (bytes: Uint8Array, options?: object) => Buffer): StreamClass {
  const { Transform } = load<{ exports: typeof stream }>("modules/stream.ts").exports;
  const states = new WeakMap<Stream, { parts: Uint8Array[]; options?: object }>();

  function Converter(this: Stream, options?: object): void {
    Reflect.apply(Transform, this, []);
    states.set(this, { parts: [], options });
  }

  Object.assign(Object.setPrototypeOf(Converter.prototype, Transform.prototype), {
    _transform(this: Stream, chunk: Uint8Array, _encoding: string, done: Callback): void {
      states.get(this)!.parts.push(new Uint8Array(chunk));
      done();
    },
    _flush(this: Stream, done: Callback): void {
      const { parts, options } = states.get(this)!;

      withCallback(convert)(joinBytes(parts.splice(0)), options, (error: unknown, output = new Buffer(0)) => {
        for (let at = 0; at < output.length; at += CHUNK_BYTES) this.push(output.subarray(at, at + CHUNK_BYTES));
        done(error);
      });
    },
  });
  return Object.defineProperty(Converter, "name", { value: name }) as unknown as StreamClass;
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

  const className = name[0]!.toUpperCase() + name.slice(1);
  let Kind: StreamClass | undefined;
  const get = () => Kind ??= streamClass(className, convert);

  Object.defineProperty(exports, className, { configurable: true, get });
  exports[`create${className}`] = (options?: object) => new (get())(options);
}
