import { messageOf } from "../lib/errors.ts";
import type { Notify } from "../lib/notice.ts";
import { RunLog } from "./run_log.ts";
import type { Store } from "./store/store.ts";
import { isLocked } from "./store/store_error.ts";

/** How long an entry may stay pending, and how soon a cancellation from another process is seen. */
const TICK_MS = 50;

/** The logs of the runs that this process holds. Their pending entries are written together, at each tick. */
export class OpenLogs implements AsyncDisposable {
  /** The error of the latest flush, if any. A locked store counts only once a write would have timed out. */
  failure?: unknown;

  readonly #store: Store;
  readonly #notify: Notify;
  readonly #onTick: () => void;
  readonly #logs = new Set<RunLog>();
  readonly #onUnload = () => this.#flush();
  #ticker?: ReturnType<typeof setInterval>;
  #flushedAt = 0;

  /** `onTick` is called after each tick at which a log is still held. */
  constructor(store: Store, notify: Notify, onTick: () => void) {
    this.#store = store;
    this.#notify = notify;
    this.#onTick = onTick;
    addEventListener("unload", this.#onUnload);
  }

  add(log: RunLog): void {
    this.#logs.add(log);
    this.#ticker ??= setInterval(() => this.tick(), TICK_MS);
    Deno.unrefTimer(this.#ticker);
  }

  delete(log: RunLog): void {
    this.#logs.delete(log);
  }

  /** A log whose close could not be written stays in the set, so each tick retries it. */
  tick(): void {
    this.#flush();
    if (this.#logs.size > 0) return this.#onTick();

    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  /** A tight loop of calls that never wait starves the timer, so callers also flush through this. */
  flushIfOverdue(): void {
    if (performance.now() - this.#flushedAt > TICK_MS) this.#flush();
  }

  /**
   * Writes the deferred entries of one run, or of all. If a lock blocks the one run, this throws, because the run would
   * otherwise seem not to exist.
   */
  flushDeferred(id?: string): void {
    const deferred = this.#logs.values().filter((log) => log.isAhead && (id === undefined || log.id === id)).toArray();
    const failure = RunLog.flushTogether(this.#store, deferred);

    this.failure = this.#unlessBriefLock(failure) ?? this.failure;
    if (id !== undefined && isLocked(failure) && deferred[0]?.isDeferred) throw failure;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#ticker);

    this.#flush();
    await Promise.all(Array.from(this.#logs, (log) => log.save()));
    removeEventListener("unload", this.#onUnload);

    const failure = RunLog.flushTogether(this.#store, this.#logs);
    if (!(failure instanceof Error)) return;

    const unwritten = this.#logs.size === 1 ? "one run or call" : `${this.#logs.size} runs or calls`;
    const message = `The end of ${unwritten} was not recorded. ${messageOf(failure.cause)}`;
    this.#notify({ level: "warning", message });
  }

  #flush(): void {
    this.failure = this.#unlessBriefLock(RunLog.flushTogether(this.#store, this.#logs));
    this.#flushedAt = performance.now();
  }

  #unlessBriefLock(failure: unknown): unknown {
    return isLocked(failure) && !this.#store.isStuck ? undefined : failure;
  }
}
