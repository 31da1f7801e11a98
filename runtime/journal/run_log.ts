import { stringifyJson } from "../json.ts";
import { MAX_FRAME_BYTES, MIB } from "../limits.ts";
import type { Store } from "../store/store.ts";
import { messageOf, ToolError } from "../tool_error.ts";
import type { Entry, EntryKind, Progress } from "./entry.ts";
import type { RunRow, Status } from "./run_index.ts";

const BATCH_ENTRIES = 2048;
const BATCH_CHARS = MIB;

/** What the run's row says, apart from its entries. */
export interface Standing {
  status: Status;
  toolCalls: number;
  seconds: number;
  progress: Progress;
}

/** Writes the journal of one run, for the process that holds it. Entries go in batches, and always before an effect. */
export class RunLog {
  readonly id: string;
  readonly number: number;

  /** Asked at each commit. */
  standing: () => Standing;

  readonly #store: Store;
  readonly #onCommit: (log: RunLog) => void;
  #written: number;
  #pending: Omit<Entry, "position">[] = [];
  #pendingChars = 0;
  #writtenStatus: Status = "queued";
  #isFailing = false;
  #closing?: { standing: Standing; alongWith?: () => void };

  constructor(store: Store, run: Pick<RunRow, "id" | "number">, written: number, onCommit: (log: RunLog) => void) {
    this.id = run.id;
    this.number = run.number;
    this.standing = () => ({ status: "running", toolCalls: 0, seconds: 0, progress: {} });
    this.#store = store;
    this.#written = written;
    this.#onCommit = onCommit;
  }

  get isClosed(): boolean {
    return this.#closing !== undefined;
  }

  /** Never throws. What cannot be written now stays pending, and fails the next `commit`. */
  append(kind: EntryKind, call: number, data = ""): void {
    if (this.isClosed) return;

    this.#pending.push({ at: Date.now(), kind, call, data });
    this.#pendingChars += data.length;

    const isFull = this.#pending.length >= BATCH_ENTRIES || this.#pendingChars >= BATCH_CHARS;
    if (isFull && !this.#isFailing) this.flush();
  }

  /** Makes every entry so far survive the death of this process, or throws. */
  commit(): void {
    if (this.isClosed) throw new ToolError("failed", "The run has stopped.");
    this.#write();
  }

  /** Throws if the store has been refusing entries for so long that no more should be taken on. */
  checkRoom(): void {
    if (this.#pendingChars > MAX_FRAME_BYTES) this.commit();
  }

  /** Commits what there is to commit, if the store will take it. */
  flush({ evenIfIdle = false } = {}): void {
    const isIdle = this.#pending.length === 0 && !this.#closing && this.standing().status === this.#writtenStatus;
    if (isIdle && !evenIfIdle) return;

    try {
      this.#write();
    } catch {
      this.#isFailing = true;
    }
  }

  /** Gives the run up, with this status. Later entries are dropped. `alongWith` is part of the same transaction. */
  close(status: Status, alongWith?: () => void): void {
    this.#closing ??= { standing: { ...this.standing(), status }, alongWith };
    this.flush();
  }

  #write(): void {
    const { status, toolCalls, seconds, progress } = this.#closing?.standing ?? this.standing();
    const insert = this.#store.sql(
      "INSERT INTO entries (run, position, at, kind, call, data) VALUES (?, ?, ?, ?, ?, ?)",
    );
    const update = this.#store.sql(`
      UPDATE runs SET updated_at = ?, tool_calls = ?, seconds = ?, progress = ? WHERE number = ?`);

    try {
      this.#store.transaction(() => {
        this.#pending.forEach(({ at, kind, call, data }, index) => {
          insert.run(this.number, this.#written + index + 1, at, kind, call, data);
        });
        update.run(Date.now(), toolCalls, seconds, stringifyJson(progress), this.number);
        if (status !== this.#writtenStatus) this.#writeStatus(status);
        this.#closing?.alongWith?.();
      });
    } catch (cause) {
      throw journalFailure(cause);
    }

    this.#written += this.#pending.length;
    this.#pending = [];
    this.#pendingChars = 0;
    this.#writtenStatus = status;
    this.#isFailing = false;
    this.#onCommit(this);
  }

  /** Apart from the rest, as it moves the row in two indexes. */
  #writeStatus(status: Status): void {
    const update = this.#store.sql("UPDATE runs SET status = ?, host = iif(?, NULL, host) WHERE number = ?");
    update.run(status, Number(this.isClosed), this.number);
  }
}

/** The store would not take a write, most likely because its disk is full. */
export class JournalError extends ToolError {}

export function journalFailure(cause: unknown): JournalError {
  const message = `Nothing was done, because the journal cannot be written: ${messageOf(cause)}. ` +
    "Make room on the disk that holds Talaria's home folder.";
  return new JournalError("failed", message, { cause });
}
