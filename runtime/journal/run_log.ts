import { messageOf, ToolError } from "../lib/errors.ts";
import { stringifyJson } from "../lib/json.ts";
import { MAX_FRAME_BYTES, MIB } from "../lib/limits.ts";
import type { Entry, EntryKind, Progress } from "./entry.ts";
import type { Status } from "./run_index.ts";
import type { Store } from "./store/store.ts";
import { isLocked, StoreError } from "./store/store_error.ts";

const BATCH_ENTRIES = 2048;
const BATCH_CHARS = MIB;

/** The statements that insert from 1 to 16 entries. Sixteen at once take half as long as one by one. */
const INSERTS = Array.from({ length: 16 }, (_, more) => {
  const row = "(?, ?, ?, ?, ?, ?)";
  return `INSERT INTO entries (run, position, at, kind, call, data) VALUES ${row}${`, ${row}`.repeat(more)}`;
});

/** The columns of the run's row that change while it runs. */
export interface RunProgress {
  status: Status;
  toolCalls: number;
  seconds: number;
  progress: Progress;
}

/** Where a log starts: after the entries already `written`, or, if deferred, with an `insert` that creates the run. */
export type LogStart = { id: string; number: number; written: number } | { id: string; insert(): number };

export interface LogHooks {
  /** Called inside the transaction that closes the run, while its row still names its host. */
  onClosing(run: number, progress: RunProgress): void;
  onCommit(): void;
}

/** `undefined` if the write is done, so that the caller can continue synchronously. Otherwise a promise to await. */
export type PendingWrite = Promise<void> | undefined;

/** Writes the entries of one run, for the process that holds it. They are batched, and flushed before any effect. */
export class RunLog {
  readonly id: string;
  /** 0 while the run has no row. */
  number: number;

  /** Called at each commit. */
  getProgress = (): RunProgress => ({ status: "running", toolCalls: 0, seconds: 0, progress: {} });

  readonly #store: Store;
  readonly #hooks: LogHooks;
  readonly #insert?: () => number;
  #written: number;
  #pending: Omit<Entry, "position">[] = [];
  #pendingChars = 0;
  #pendingWrites: (() => void)[] = [];
  #writtenStatus: Status = "queued";
  /** The error of the latest write, if it failed. */
  #failure?: unknown;
  /** Whether a wait for the store's lock has run out since the latest commit. */
  #hasTimedOut = false;
  #closing?: { final: RunProgress; alongWith?: () => void };
  /** Whether the close has been committed. */
  #isReleased = false;

  constructor(store: Store, start: LogStart, hooks: LogHooks) {
    const { id, number, written, insert } = { number: 0, written: 1, insert: undefined, ...start };

    this.id = id;
    this.number = number;
    this.#store = store;
    this.#written = written;
    this.#insert = insert;
    this.#hooks = hooks;
  }

  /** Flushes the logs in one transaction, which costs little more than flushing one. Returns the error, if any. */
  static flushTogether(store: Store, logs: Iterable<RunLog>): unknown {
    const due = Array.from(logs).filter((log) => !log.#isIdle());

    try {
      if (due.length > 0) RunLog.#write(store, due);
    } catch (error) {
      // A lock blocks every log. Any other error may be caused by just one, so try them separately.
      if (isLocked(error)) return error;
      for (const log of due) log.flush();
    }
    return due.map((log) => log.#failure).find(Boolean);
  }

  get isClosed(): boolean {
    return this.#closing !== undefined;
  }

  get isDeferred(): boolean {
    return this.#insert !== undefined;
  }

  /** Whether this process knows something of the run that readers must not miss, and that is not written yet. */
  get isAhead(): boolean {
    return this.isDeferred || this.#pendingWrites.length > 0;
  }

  /** Has `write` called inside the transaction of the next commit, and again if that one fails. */
  alongWithNextCommit(write: () => void): void {
    if (!this.isClosed) this.#pendingWrites.push(write);
  }

  /** Never throws. What cannot be written now stays pending, and fails the next `commit`. */
  append(kind: EntryKind, call: number, data = ""): void {
    if (this.isClosed) return;

    this.#pending.push({ at: Date.now(), kind, call, data });
    this.#pendingChars += data.length;

    const isFull = this.#pending.length >= BATCH_ENTRIES || this.#pendingChars >= BATCH_CHARS;
    if (isFull && !this.#failure) this.flush();
  }

  /** Makes every entry so far survive the death of this process, or throws. It waits up to 10 s for a locked store. */
  commit(signal?: AbortSignal): PendingWrite {
    return this.#whenUnlocked(() => this.#commitNow(), signal);
  }

  /** Commits an `effect` entry. If that fails the entry is dropped, because the effect will not happen. */
  commitEffect(call: number, signal: AbortSignal): PendingWrite {
    return this.#whenUnlocked(() => {
      this.#pending.push({ at: Date.now(), kind: "effect", call, data: "" });
      try {
        this.#commitNow();
      } catch (error) {
        this.#pending.pop();
        throw error;
      }
    }, signal);
  }

  /** Applies backpressure: once too much is pending, it must be committed before the run can continue. */
  checkRoom(signal: AbortSignal): PendingWrite {
    return this.#pendingChars > MAX_FRAME_BYTES ? this.commit(signal) : undefined;
  }

  /** Commits pending entries if the store is writable now. Never throws. */
  flush({ evenIfIdle = false } = {}): void {
    if (this.#isReleased || (this.#isIdle() && !evenIfIdle)) return;

    try {
      RunLog.#write(this.#store, [this]);
    } catch (error) {
      this.#failure = error;
    }
  }

  /** Like `flush`, but waits for a locked store, unless this log's previous wait timed out. Never throws. */
  save(signal?: AbortSignal): PendingWrite {
    if (this.#hasTimedOut) return void this.flush();

    return this.#whenUnlocked(() => {
      if (this.#isIdle()) return;

      this.flush();
      if (isLocked(this.#failure)) throw this.#failure;
    }, signal)?.catch(() => {});
  }

  /** Releases the run with this status. Later entries are dropped. `alongWith` runs in the same transaction. */
  close(status: Status, alongWith?: () => void): PendingWrite {
    this.#closing ??= { final: { ...this.getProgress(), status }, alongWith };
    return this.isDeferred ? undefined : this.save();
  }

  #commitNow(): void {
    if (this.isClosed) throw new ToolError("failed", "The run has stopped.");
    RunLog.#write(this.#store, [this]);
  }

  #whenUnlocked(attempt: () => void, signal?: AbortSignal): PendingWrite {
    try {
      return void attempt();
    } catch (error) {
      if (!isLocked(error)) throw error;
    }

    return this.#store.whenUnlocked(attempt, signal).catch((error) => {
      if (isLocked(error)) this.#hasTimedOut = true;
      throw error;
    });
  }

  #isIdle(): boolean {
    if (this.#closing) return this.#isReleased;

    const isWritten = this.number !== 0 && this.#pending.length === 0 && this.#pendingWrites.length === 0;
    return isWritten && this.getProgress().status === this.#writtenStatus;
  }

  static #write(store: Store, logs: readonly RunLog[]): void {
    let updates: (() => void)[];
    try {
      updates = store.transaction(() => logs.map((log) => log.#stage()));
    } catch (cause) {
      throw journalFailure(cause);
    }

    for (const applyUpdate of updates) applyUpdate();
  }

  /** Writes this log's part of a transaction. Returns a function that updates the log, to call after the commit. */
  #stage(): () => void {
    const { status, toolCalls, seconds, progress } = this.#closing?.final ?? this.getProgress();
    const number = this.number || this.#insert!();

    this.#insertPending(number);
    for (const write of this.#pendingWrites) write();

    this.#store.sql("UPDATE runs SET updated_at = ?, tool_calls = ?, seconds = ?, progress = ? WHERE number = ?")
      .run(Date.now(), toolCalls, seconds, stringifyJson(progress), number);
    if (this.#closing) this.#hooks.onClosing(number, this.#closing.final);
    // This is a separate statement, run only when needed, because it updates two indexes.
    if (status !== this.#writtenStatus || this.isClosed) {
      const update = this.#store.sql("UPDATE runs SET status = ?, host = iif(?, NULL, host) WHERE number = ?");
      update.run(status, Number(this.isClosed), number);
    }
    this.#closing?.alongWith?.();

    return () => {
      this.number = number;
      this.#written += this.#pending.length;
      this.#pending = [];
      this.#pendingChars = 0;
      this.#pendingWrites = [];
      this.#writtenStatus = status;
      this.#failure = undefined;
      this.#hasTimedOut = false;
      this.#isReleased = this.isClosed;
      this.#hooks.onCommit();
    };
  }

  #insertPending(run: number): void {
    let position = this.#written;

    for (let start = 0; start < this.#pending.length; start += INSERTS.length) {
      const entries = this.#pending.slice(start, start + INSERTS.length);
      const values = [];
      for (const { at, kind, call, data } of entries) values.push(run, ++position, at, kind, call, data);
      this.#store.sql(INSERTS[entries.length - 1]!).run(...values);
    }
  }
}

/** The error for a failed write that had to precede some work, which therefore did not start. */
export function journalFailure(cause: unknown): StoreError {
  const start = "Nothing was done, because the journal cannot be written";

  return cause instanceof StoreError
    ? new StoreError(cause.fault, `${start}. ${cause.message}`, { cause })
    : new StoreError("other", `${start}: ${messageOf(cause)}. Run \`talaria doctor\` to check the store.`, { cause });
}
