/** Waits for `work`; but once `signal` has aborted, for `graceMs` at most, and then rejects with its reason. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal, graceMs = 0): Promise<Result> {
  return new Promise((resolve, reject) => {
    let grace: ReturnType<typeof setTimeout> | undefined;
    const giveUp = () => grace = setTimeout(() => reject(signal.reason), graceMs);

    if (signal.aborted) giveUp();
    else signal.addEventListener("abort", giveUp);

    work.then(resolve, reject).then(() => {
      clearTimeout(grace);
      signal.removeEventListener("abort", giveUp);
    });
  });
}
