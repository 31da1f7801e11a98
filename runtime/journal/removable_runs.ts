import { MIB } from "../lib/limits.ts";
import type { JournalConfig } from "./config.ts";
import type { Store } from "./store/store.ts";

const DAY_MS = 24 * 3600 * 1000;

/** One transaction removes no more than this, unless a single run is larger. */
const BATCH_RUNS = 500;
const BATCH_BYTES = 8 * MIB;

/** Removing a little more than it must spares a full journal a checkpoint after every run. */
const MARGIN = 0.05;
const MAX_MARGIN_BYTES = 4 * MIB;

const IS_REMOVABLE = "host IS NULL AND status != 'awaiting_approval' AND needs_rollback = 0";

export interface RemovableRun {
  number: number;
  id: string;
  size: number;
  folder_size: number;
}

/** Chooses the runs that retention and the limit on size remove next, a batch at a time. It only reads. */
export class RemovableRuns {
  readonly #store: Store;
  readonly #retentionMs: number;
  readonly #maxBytes: number;

  constructor(store: Store, { retention_days, max_size_mb }: JournalConfig) {
    this.#store = store;
    this.#retentionMs = retention_days * DAY_MS;
    this.#maxBytes = max_size_mb * MIB || Infinity;
  }

  get isTooLarge(): boolean {
    return this.#totalBytes() > this.#maxBytes;
  }

  /** Looks only at the oldest runs, so that its time does not grow with the journal. */
  expired(): RemovableRun[] {
    if (this.#retentionMs === 0) return [];

    const oldest = `SELECT * FROM runs WHERE ${IS_REMOVABLE} ORDER BY number LIMIT ${BATCH_RUNS}`;
    const expired = this.#runs(`(${oldest}) WHERE updated_at < ?`, Date.now() - this.#retentionMs);
    return firstOf(expired, BATCH_BYTES);
  }

  /**
   * The oldest first, and those that can be resumed only once no other is left. It leaves the script that ended last,
   * and those that began at `keepSince` or later.
   */
  excess(keepSince: number): RemovableRun[] {
    const target = this.#maxBytes - Math.min(this.#maxBytes * MARGIN, MAX_MARGIN_BYTES);
    const excess = this.#totalBytes() - target;
    if (excess <= 0) return [];

    const oldest = (status: string) =>
      this.#runs(
        `runs WHERE ${IS_REMOVABLE} AND ${status} AND number != (SELECT last_ended FROM journal)
        AND (kind != 'script' OR created_at < ?) ORDER BY number LIMIT ${BATCH_RUNS}`,
        keepSince,
      );

    const ended = oldest("status != 'interrupted'");
    return firstOf(ended.length > 0 ? ended : oldest("status = 'interrupted'"), Math.min(excess, BATCH_BYTES));
  }

  #totalBytes(): number {
    return Number(this.#store.sql("SELECT size FROM journal").get()?.size);
  }

  #runs(source: string, value: number): RemovableRun[] {
    const select = this.#store.sql(`SELECT number, id, size, folder_size FROM ${source}`);
    return select.all(value) as unknown as RemovableRun[];
  }
}

/** As few as have this many bytes between them. */
function firstOf(runs: RemovableRun[], bytes: number): RemovableRun[] {
  const last = runs.findIndex(({ size }) => (bytes -= size) <= 0);
  return last === -1 ? runs : runs.slice(0, last + 1);
}
