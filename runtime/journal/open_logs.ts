import { messageOf } from "../lib/errors.ts";
import type { Notify } from "../lib/notice.ts";
import { RunLog } from "./run_log.ts";
import type { Store } from "./store/store.ts";
import { isLocked } from "./store/store_error.ts";

/** How long an entry may stay pending, and how soon a cancellation from another process is seen. */
const TICK_MS = 50;

/** The logs of the runs that this process holds. Their pending entries are written together, at each tick. */
export class HeldLogs implements AsyncDisposable {
  /** Why the latest flush left entries unwritten, if it did. A lock counts only once a write would have given up. */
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

  /** A log that could not be closed stays held, and so is tried again here. */
  tick(): void {
    this.#flush();
    if (this.#logs.size > 0) return this.#onTick();

    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  /** A loop of calls that never wait lets no timer fire. */
  flushIfOverdue(): void {
    if (performance.now() - this.#flushedAt > TICK_MS) this.#flush();
  }

  /** Writes what is deferred, of one run or of all. Throws if a lock holds up the one, which would seem not to exist. */
  catchUp(id?: string): void {
    const behind = this.#logs.values().filter((log) => log.isDeferred && (id === undefined || log.id === id));
    const failure = RunLog.flushTogether(this.#store, behind);

    this.failure = this.#unlessBriefLock(failure) ?? this.failure;
    if (id !== undefined && isLocked(failure)) throw failure;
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
