import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "../../lib/async.ts";
import { isLocked, LOCK_WAIT_MS } from "./store_error.ts";

/** SQLite's own wait blocks the event loop, so it is only as long as an ordinary write by another process takes. */
export const BUSY_TIMEOUT_MS = 25;

const POLL_MS = 5;

/** After this long with no attempt, earlier failures are forgotten. */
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
  #failedAttempts?: { first: number; latest: number };
  /** All waiters share one poll. */
  #poll?: Promise<void>;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Whether another process has had the lock for as long as a write waits. */
  get isStuck(): boolean {
    return this.#failedAttempts !== undefined &&
      this.#failedAttempts.latest - this.#failedAttempts.first >= LOCK_WAIT_MS;
  }

  /** Begins a transaction, or throws. Of a series of attempts that fail, only the first blocks at all. */
  take(): void {
    if (this.#failedAttempts && performance.now() - this.#failedAttempts.latest > STALE_MS) {
      this.#failedAttempts = undefined;
    }

    try {
      if (this.#failedAttempts) this.#beginWithin(0);
      else this.#connection.begin();
      this.#failedAttempts = undefined;
    } catch (error) {
      const now = performance.now();
      this.#failedAttempts = isLocked(error) ? { first: this.#failedAttempts?.first ?? now, latest: now } : undefined;
      throw error;
    }
  }

  /** Begins a transaction, and blocks the event loop for the whole wait. */
  takeBlocking(): void {
    this.#beginWithin(LOCK_WAIT_MS);
  }

  /** Retries `attempt`, which has just thrown `lockError`, whenever the lock is free. */
  async retry<Result>(attempt: () => Result, lockError: unknown, signal?: AbortSignal): Promise<Awaited<Result>> {
    for (const deadline = performance.now() + LOCK_WAIT_MS; performance.now() < deadline;) {
      const polled = this.#poll ??= this.#untilFree().finally(() => this.#poll = undefined);
      await (signal ? untilAborted(polled, signal) : polled);
      signal?.throwIfAborted();
      if (this.#failedAttempts) continue;

      try {
        return attempt() as Awaited<Result>;
      } catch (error) {
        if (!isLocked(error)) throw error;
        lockError = error;
      }
    }
    throw lockError;
  }

  /** Resolves when the lock is free, or after ten polls, so that waiters can check their deadlines. */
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
