/** Keeps the promises that have been rejected and have no handler. */

import { define } from "./built_ins.ts";
import { normalizeStack } from "./errors.ts";

type Handler = (value: unknown) => unknown;

/** The reason of each such promise. */
export const unhandled: Map<object, unknown> = new Map();

/** QuickJS calls this when a promise is rejected without a handler, and again if it gets one. */
export function trackRejection(promise: object, reason: unknown, isHandled: number): void {
  if (isHandled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

const { then } = Promise.prototype;

// `catch`, `finally` and `Promise.allSettled` call this too.
define(Promise.prototype, {
  then(onFulfilled?: Handler, onRejected?: Handler) {
    if (typeof onRejected !== "function") return then.call(this, onFulfilled);

    return then.call(this, onFulfilled, (reason) => {
      normalizeStack(reason);
      return onRejected(reason);
    });
  },
});
