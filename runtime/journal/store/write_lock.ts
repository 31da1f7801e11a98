import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "../../lib/async.ts";
import { isLocked, LOCK_WAIT_MS } from "./store_error.ts";

/** SQLite's own wait blocks the event loop, so it is only as long as an ordinary write by another process takes. */
export const BUSY_TIMEOUT_MS = 25;

const POLL_MS = 5;

/** After this long with no attempt, nothing is known of the lock. */
const STALE_MS = 1000;

interface Connection {
  /** Takes the write lock, or throws. */
  begin(): void;
  rollBack(): void;
  setBusyTimeout(milliseconds: number): void;
}

/** Takes SQLite's write lock, and waits for it on timers while another process has it. */
export class WriteLock {
  readonly #connection: Connection;
  /** The first and the latest of the failed attempts since the lock was last taken. */
  #refused?: { first: number; latest: number };
  /** One poll serves all who wait. */
  #poll?: Promise<void>;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Whether another process has had the lock for as long as a write waits. */
  get isStuck(): boolean {
    return this.#refused !== undefined && this.#refused.latest - this.#refused.first >= LOCK_WAIT_MS;
  }

  /** Begins a transaction, or throws. Of a series of attempts that fail, only the first blocks at all. */
  take(): void {
    if (this.#refused && performance.now() - this.#refused.latest > STALE_MS) this.#refused = undefined;

    try {
      if (this.#refused) this.#beginWithin(0);
      else this.#connection.begin();
      this.#refused = undefined;
    } catch (error) {
      const now = performance.now();
      this.#refused = isLocked(error) ? { first: this.#refused?.first ?? now, latest: now } : undefined;
      throw error;
    }
  }

  /** Begins a transaction, and blocks the event loop for the whole wait. */
  takeBlocking(): void {
    this.#beginWithin(LOCK_WAIT_MS);
  }

  /** Repeats `attempt`, which has just thrown `refusal`, whenever the lock is free. */
  async retry<Result>(attempt: () => Result, refusal: unknown, signal?: AbortSignal): Promise<Awaited<Result>> {
    for (const giveUpAt = performance.now() + LOCK_WAIT_MS; performance.now() < giveUpAt;) {
      const polled = this.#poll ??= this.#untilFree().finally(() => this.#poll = undefined);
      await (signal ? untilAborted(polled, signal) : polled);
      signal?.throwIfAborted();
      if (this.#refused) continue;

      try {
        return attempt() as Awaited<Result>;
      } catch (error) {
        if (!isLocked(error)) throw error;
        refusal = error;
      }
    }
    throw refusal;
  }

  /** Resolves when the lock was seen free, or after a while, so that those who wait can look at the time. */
  async #untilFree(): Promise<void> {
    for (let polls = 0; polls < 10; polls++) {
      await sleep(POLL_MS);

      try {
        this.take();
        return this.#connection.rollBack();
      } catch (error) {
        if (!isLocked(error)) throw error;
      }
    }
  }

  #beginWithin(milliseconds: number): void {
    this.#connection.setBusyTimeout(milliseconds);
    try {
      this.#connection.begin();
    } finally {
      this.#connection.setBusyTimeout(BUSY_TIMEOUT_MS);
    }
  }
}
