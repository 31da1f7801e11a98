/**
 * Finds unhandled rejections, which this build of QuickJS does not report.
 *
 * `await`, `then` and everything built on them read a promise's `constructor`, so a getter there sees every promise
 * that gets a handler. The watched promises are tool calls, and those that `add_hooks.ts` finds in the script.
 */

import { normalizeStack } from "./errors.ts";

const NativePromise = Promise;
const { then } = Promise.prototype;

const handled = new WeakSet<object>();
const watched = new WeakSet<object>();

/** The reason of each rejected promise that has no handler yet. */
export const unhandled: Map<object, unknown> = new Map();

Object.defineProperty(Promise.prototype, "constructor", {
  get(this: object) {
    handled.add(this);
    unhandled.delete(this);
    return NativePromise;
  },
  set(this: object, value: unknown) {
    Object.defineProperty(this, "constructor", { value, writable: true, configurable: true });
  },
});

export function watchPromise(promise: Promise<unknown>): void {
  if (watched.has(promise) || handled.has(promise)) return;
  watched.add(promise);

  then.call(promise, undefined, (reason) => {
    normalizeStack(reason);
    if (!handled.has(promise)) unhandled.set(promise, reason);
  });
  handled.delete(promise);
}

/** Watches the value if it is a plain promise. A subclass has a `constructor` of its own, which hides its handlers. */
export function watch<Value>(value: Value): Value {
  if (value instanceof NativePromise && Object.getPrototypeOf(value) === NativePromise.prototype) watchPromise(value);
  return value;
}

/** Watches the promise of a `Promise.withResolvers()`. */
export function watchResolvers(resolvers?: { promise?: unknown }): unknown {
  watch(resolvers?.promise);
  return resolvers;
}

/** The same function, with what it returns watched. */
export function watchCalls(callback: (...args: unknown[]) => unknown): typeof callback {
  if (typeof callback !== "function") return callback;
  return new Proxy(callback, { apply: (target, self, args) => watch(Reflect.apply(target, self, args)) });
}
