// @ts-check

/**
 * Calls `listener` when the signal aborts, or now if it has. Returns the function that stops listening.
 * @param {AbortSignal | undefined} signal
 * @param {() => void} listener
 */
export function onAbort(signal, listener) {
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/**
 * Waits that long, or until the signal aborts.
 * @param {number} milliseconds
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
export function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, milliseconds);
    onAbort(signal, end);
  });
}

/**
 * Whether the promise is fulfilled in time.
 * @param {Promise<unknown>} promise
 * @param {number} milliseconds
 */
export async function within(promise, milliseconds) {
  const timer = new AbortController();
  try {
    return await Promise.race([promise.then(() => true), pause(milliseconds, timer.signal).then(() => false)]);
  } finally {
    timer.abort();
  }
}
