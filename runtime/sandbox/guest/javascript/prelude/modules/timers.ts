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

async function* repeat(ms?: number, value?: unknown, options?: Options): AsyncGenerator<unknown> {
  // The next interval runs while the loop's body does.
  for (let next = Date.now() + Number(ms ?? 1);; next += Number(ms ?? 1)) {
    yield await sleep(next - Date.now(), value, options);
  }
}

export const promises = {
  setInterval: repeat,
  scheduler: { wait: (ms?: number, options?: Options) => sleep(ms, undefined, options), yield: () => sleep(0) },
  setTimeout: sleep,
  setImmediate: (value?: unknown, options?: Options) => sleep(0, value, options),
};

export const exports = { ...timers, promises };
