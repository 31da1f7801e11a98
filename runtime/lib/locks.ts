import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "./async.ts";

const LOCK_RETRY_MS = 20;

/** Takes a file's `flock`, or returns false after `timeoutMs`. It polls, because a blocking wait cannot be aborted. */
export async function waitForLock(
  file: Deno.FsFile,
  { isShared = false, timeoutMs = Infinity, signal }: { isShared?: boolean; timeoutMs?: number; signal?: AbortSignal },
): Promise<boolean> {
  const deadline = performance.now() + timeoutMs;

  while (!await file.tryLock(!isShared)) {
    if (performance.now() > deadline) return false;
    await sleep(LOCK_RETRY_MS);
    signal?.throwIfAborted();
  }
  return true;
}

/** In-process mutexes, one for each key, granted in order of arrival. */
export class Locks {
  readonly #lastQueued = new Map<unknown, Promise<unknown>>();

  /** Runs `work` once earlier holders are done. It queues for all keys at once, so it cannot deadlock. */
  async hold<Result>(keys: readonly unknown[], signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const earlier = Promise.all(keys.map((key) => this.#lastQueued.get(key)));
    const done = Promise.withResolvers<void>();
    const turn: Promise<void> = earlier.then(() => done.promise).then(() => this.#leave(keys, turn));
    for (const key of keys) this.#lastQueued.set(key, turn);

    try {
      await untilAborted(earlier, signal);
      signal.throwIfAborted();
      return await work();
    } finally {
      done.resolve();
    }
  }

  /** Resolves when all that is queued now is done. */
  async settled(): Promise<void> {
    await Promise.all(this.#lastQueued.values());
  }

  #leave(keys: readonly unknown[], turn: Promise<unknown>): void {
    for (const key of keys) {
      if (this.#lastQueued.get(key) === turn) this.#lastQueued.delete(key);
    }
  }
}
