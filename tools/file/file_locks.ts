/** Lets the calls that change a file take turns, so that none works from a copy that another is replacing. */
export class FileLocks {
  readonly #lastInLine = new Map<string, Promise<unknown>>();

  /** Runs `work` once earlier holders are done. It joins the line for every path at once, so it cannot deadlock. */
  async hold<Result>(realPaths: readonly string[], signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const earlier = Promise.all(realPaths.map((path) => this.#lastInLine.get(path)));
    const done = Promise.withResolvers<void>();
    const turn: Promise<void> = earlier.then(() => done.promise).then(() => this.#leave(realPaths, turn));
    for (const path of realPaths) this.#lastInLine.set(path, turn);

    try {
      await unlessAborted(earlier, signal);
      return await work();
    } finally {
      done.resolve();
    }
  }

  #leave(realPaths: readonly string[], turn: Promise<unknown>): void {
    for (const path of realPaths) {
      if (this.#lastInLine.get(path) === turn) this.#lastInLine.delete(path);
    }
  }
}

async function unlessAborted(waiting: Promise<unknown>, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();

  const aborted = Promise.withResolvers<never>();
  const giveUp = () => aborted.reject(signal.reason);
  signal.addEventListener("abort", giveUp);

  try {
    await Promise.race([waiting, aborted.promise]);
  } finally {
    signal.removeEventListener("abort", giveUp);
  }
}
