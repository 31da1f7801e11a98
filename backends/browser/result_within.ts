/** Resolves to the result of `work`, or to `undefined` after the timeout. The timer keeps the process alive. */
export async function resultWithin<Result>(milliseconds: number, work: Promise<Result>): Promise<Result | undefined> {
  const timeout = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => timeout.resolve(undefined), milliseconds);

  try {
    return await Promise.race([work, timeout.promise]);
  } finally {
    clearTimeout(timer);
  }
}
