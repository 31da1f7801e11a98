import { untilAborted } from "./async.ts";

/** Lets work on the same thing take turns, in order of arrival. */
export class Locks {
  readonly #lastInLine = new Map<unknown, Promise<unknown>>();

  /** Runs `work` once earlier holders are done. It joins the line for every key at once, so it cannot deadlock. */
  async hold<Result>(keys: readonly unknown[], signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const earlier = Promise.all(keys.map((key) => this.#lastInLine.get(key)));
    const done = Promise.withResolvers<void>();
    const turn: Promise<void> = earlier.then(() => done.promise).then(() => this.#leave(keys, turn));
    for (const key of keys) this.#lastInLine.set(key, turn);

    try {
      await untilAborted(earlier, signal);
      signal.throwIfAborted();
      return await work();
    } finally {
      done.resolve();
    }
  }

  #leave(keys: readonly unknown[], turn: Promise<unknown>): void {
    for (const key of keys) {
      if (this.#lastInLine.get(key) === turn) this.#lastInLine.delete(key);
    }
  }
}
