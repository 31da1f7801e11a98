/** Waits for `work` to succeed or fail, but no longer than `ms`, and says whether it did. */
export async function settlesWithin(work: PromiseLike<unknown>, ms: number): Promise<boolean> {
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const timer = setTimeout(() => resolve(false), ms);
  work.then(() => resolve(true), () => resolve(true));

  return await promise.finally(() => clearTimeout(timer));
}
