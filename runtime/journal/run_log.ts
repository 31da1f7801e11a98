import { messageOf, ToolError } from "../lib/errors.ts";
import { stringifyJson } from "../lib/json.ts";
import { MAX_FRAME_BYTES, MIB } from "../lib/limits.ts";
import type { Entry, EntryKind, Progress } from "./entry.ts";
import type { Status } from "./run_index.ts";
import type { Store } from "./store/store.ts";
import { isLocked, StoreError } from "./store/store_error.ts";

const BATCH_ENTRIES = 2048;
const BATCH_CHARS = MIB;

/** What the run's row says, apart from its entries. */
export interface RunProgress {
  status: Status;
  toolCalls: number;
  seconds: number;
  progress: Progress;
}

/** Where a log takes up: after what a run has `written`, or, deferred, with the step that gives it its first entry. */
export type Start = { id: string; number: number; written: number } | { id: string; insert(): number };

/** What the journal adds to a log's commits. */
export interface LogHooks {
  /** Part of the transaction that closes the run, while its row still names its host. */
  onClosing(run: number, final: RunProgress): void;
  onCommit(): void;
}

/** Nothing if the write has been made, so that the caller can go on in the same turn. Otherwise it must be awaited. */
export type Wait = Promise<void> | undefined;

/** Writes the journal of one run, for the process that holds it. Entries go in batches, and always before an effect. */
export class RunLog {
  readonly id: string;
  /** 0 while the run has no row. */
  number: number;

  /** Asked at each commit. */
  getProgress: () => RunProgress;

  readonly #store: Store;
  readonly #hooks: LogHooks;
  readonly #insert?: () => number;
  #written: number;
  #pending: Omit<Entry, "position">[] = [];
  #pendingChars = 0;
  #writtenStatus: Status = "queued";
  /** Why the store refused its latest entries, if it did. */
  #failure?: unknown;
  /** Whether a wait for the store's lock has run out since the latest commit. */
  #hasTimedOut = false;
  #closing?: { final: RunProgress; alongWith?: () => void };
  /** Whether the store has the closing. */
  #isReleased = false;

  constructor(store: Store, start: Start, hooks: LogHooks) {
    const { id, number, written, insert } = { number: 0, written: 1, insert: undefined, ...start };

    this.id = id;
    this.number = number;
    this.getProgress = () => ({ status: "running", toolCalls: 0, seconds: 0, progress: {} });
    this.#store = store;
    this.#written = written;
    this.#insert = insert;
    this.#hooks = hooks;
  }

  /** Flushes them in one transaction, which costs little more than that of any one. Gives the failure, if any. */
  static flushTogether(store: Store, logs: Iterable<RunLog>): unknown {
    const due = Array.from(logs).filter((log) => !log.#isIdle());

    try {
      if (due.length > 0) RunLog.#write(store, due);
    } catch (error) {
      // A lock stops them all. Any other fault may be that of only one.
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

  /** Never throws. What cannot be written now stays pending, and fails the next `commit`. */
  append(kind: EntryKind, call: number, data = ""): void {
    if (this.isClosed) return;

    this.#pending.push({ at: Date.now(), kind, call, data });
    this.#pendingChars += data.length;

    const isFull = this.#pending.length >= BATCH_ENTRIES || this.#pendingChars >= BATCH_CHARS;
    if (isFull && !this.#failure) this.flush();
  }

  /** Makes every entry so far survive the death of this process, or throws. It waits up to 10 s for a locked store. */
  commit(signal?: AbortSignal): Wait {
    return this.#whenUnlocked(() => this.#commitNow(), signal);
  }

  /** Commits that a call is about to change something. If that fails, the journal never says so. */
  commitEffect(call: number, signal: AbortSignal): Wait {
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

  /** Fails if the store has been refusing entries for so long that no more should be taken on. */
  checkRoom(signal: AbortSignal): Wait {
    return this.#pendingChars > MAX_FRAME_BYTES ? this.commit(signal) : undefined;
  }

  /** Commits what there is to commit, if the store will take it now. */
  flush({ evenIfIdle = false } = {}): void {
    if (this.#isReleased || (this.#isIdle() && !evenIfIdle)) return;

    try {
      RunLog.#write(this.#store, [this]);
    } catch (error) {
      this.#failure = error;
    }
  }

  /** As `flush`, but waits for a locked store, unless this log has already waited for that lock in vain. Never fails. */
  save(signal?: AbortSignal): Wait {
    if (this.#hasTimedOut) return void this.flush();

    return this.#whenUnlocked(() => {
      if (this.#isIdle()) return;

      this.flush();
      if (isLocked(this.#failure)) throw this.#failure;
    }, signal)?.catch(() => {});
  }

  /** Gives the run up, with this status. Later entries are dropped. `alongWith` is part of the same transaction. */
  close(status: Status, alongWith?: () => void): Wait {
    this.#closing ??= { final: { ...this.getProgress(), status }, alongWith };
    return this.isDeferred ? undefined : this.save();
  }

  #commitNow(): void {
    if (this.isClosed) throw new ToolError("failed", "The run has stopped.");
    RunLog.#write(this.#store, [this]);
  }

  #whenUnlocked(attempt: () => void, signal?: AbortSignal): Wait {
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

    const isWritten = this.number !== 0 && this.#pending.length === 0;
    return isWritten && this.getProgress().status === this.#writtenStatus;
  }

  static #write(store: Store, logs: readonly RunLog[]): void {
    let settlements: (() => void)[];
    try {
      settlements = store.transaction(() => logs.map((log) => log.#stage()));
    } catch (cause) {
      throw journalFailure(cause);
    }

    for (const settle of settlements) settle();
  }

  /** Its part of a transaction. The log changes only by the result, which is called once that is committed. */
  #stage(): () => void {
    const { status, toolCalls, seconds, progress } = this.#closing?.final ?? this.getProgress();
    const number = this.number || this.#insert!();

    const insert = this.#store.sql(
      "INSERT INTO entries (run, position, at, kind, call, data) VALUES (?, ?, ?, ?, ?, ?)",
    );
    this.#pending.forEach(({ at, kind, call, data }, index) => {
      insert.run(number, this.#written + index + 1, at, kind, call, data);
    });

    this.#store.sql("UPDATE runs SET updated_at = ?, tool_calls = ?, seconds = ?, progress = ? WHERE number = ?")
      .run(Date.now(), toolCalls, seconds, stringifyJson(progress), number);
    if (this.#closing) this.#hooks.onClosing(number, this.#closing.final);
    if (status !== this.#writtenStatus || this.isClosed) this.#writeStatus(number, status);
    this.#closing?.alongWith?.();

    return () => {
      this.number = number;
      this.#written += this.#pending.length;
      this.#pending = [];
      this.#pendingChars = 0;
      this.#writtenStatus = status;
      this.#failure = undefined;
      this.#hasTimedOut = false;
      this.#isReleased = this.isClosed;
      this.#hooks.onCommit();
    };
  }

  /** Apart from the rest, as it moves the row in two indexes. */
  #writeStatus(number: number, status: Status): void {
    const update = this.#store.sql("UPDATE runs SET status = ?, host = iif(?, NULL, host) WHERE number = ?");
    update.run(status, Number(this.isClosed), number);
  }
}

/** For a write that had to come first, so that the work behind it did not start. */
export function journalFailure(cause: unknown): StoreError {
  const start = "Nothing was done, because the journal cannot be written";

  return cause instanceof StoreError
    ? new StoreError(cause.fault, `${start}. ${cause.message}`, { cause })
    : new StoreError("other", `${start}: ${messageOf(cause)}. Run \`talaria doctor\` to check the store.`, { cause });
}
