/** A hash or a cipher becomes a stream only when it is first used as one, because `stream` is slow to compile. */

import { load } from "../natives.ts";
import type { exports as stream } from "./stream.ts";
import type { Callback } from "./stream_types.ts";

const STREAM_MEMBER = /^(on|once|write|end|read|pipe|setEncoding|_(read|writ)ableState)$/;

/** What `transform` and `flush` return is the stream's output. */
export function makeTransform<Instance extends object>(
  Kind: new (...args: never[]) => Instance,
  { transform, flush }: {
    transform(instance: Instance, chunk: Uint8Array): unknown;
    flush(instance: Instance): unknown;
  },
): void {
  function attempt(done: Callback, work: () => unknown): void {
    let output;
    try {
      output = work();
    } catch (error) {
      return done(error);
    }
    done(null, output);
  }

  const fallback = new Proxy({}, {
    get(plain, key, instance) {
      if (!STREAM_MEMBER.test(String(key)) || !(instance instanceof Kind)) return Reflect.get(plain, key, instance);

      const { Transform } = load<{ exports: typeof stream }>("modules/stream.ts").exports;
      const methods = Object.getOwnPropertyDescriptors(Kind.prototype);
      Object.setPrototypeOf(instance, Object.create(Transform.prototype, methods));

      Reflect.apply(Transform, instance, [{
        transform: (chunk: Uint8Array, _encoding: string, done: Callback) =>
          attempt(done, () => transform(instance, chunk)),
        flush: (done: Callback) => attempt(done, () => flush(instance)),
      }]);
      return Reflect.get(instance, key);
    },
  });
  Object.setPrototypeOf(Kind.prototype, fallback);
}
