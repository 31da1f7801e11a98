import { timerGlobals } from "../node/timers.ts";
import { abortError } from "./node_errors.ts";

type Options = { signal?: AbortSignal };

const { queueMicrotask: _, ...timers } = timerGlobals;

function sleep(ms?: number, value?: unknown, { signal }: Options = {}): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = timers.setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    }, ms);

    function abort(): void {
      timer.close();
      reject(abortError(signal));
    }

    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort);
  });
}

export const promises = {
  setTimeout: sleep,
  setImmediate: (value?: unknown, options?: Options) => sleep(0, value, options),
};

export const exports = { ...timers, promises };
