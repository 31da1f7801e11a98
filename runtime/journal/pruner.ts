import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../lib/limits.ts";
import type { JournalConfig } from "./config.ts";
import type { DeadHosts } from "./hosts.ts";
import type { RunFolders } from "./run_folders.ts";
import { FreeSpace, STEP_PAUSE_MS } from "./store/free_space.ts";
import type { Store } from "./store/store.ts";

/** How soon after a run's end the size is checked. One check serves all the runs that end meanwhile. */
const SIZE_CHECK_MS = 100;

/** How often everything is checked: while runs are starting, and in a process that starts none. */
const BUSY_PASS_MS = 10_000;
const IDLE_PASS_MS = 60_000;

/** More free space than this was left by a process that could not give it back. */
const MAX_FREE_BYTES = MIB;

/**
 * Removes old runs in the background, in short steps, and gives their space back to the disk. It reports no fault of
 * the store: the next pass tries again, and whatever else uses the store meets the same fault.
 */
export class Pruner implements AsyncDisposable {
  readonly #store: Store;
  readonly #folders: RunFolders;
  readonly #deadHosts: DeadHosts;
  readonly #removable: RemovableRuns;
  readonly #freeSpace: FreeSpace;
  readonly #keeps = new Set<{ since: number }>();
  readonly #idleTimer = setInterval(() => this.#checkAll(), IDLE_PASS_MS);
  #sizeTimer?: ReturnType<typeof setTimeout>;
  #checkedAt = -Infinity;
  /** The last of the passes that are under way or waiting. They run one at a time. */
  #passes?: Promise<void>;
  #hasSpaceToRelease = false;
  #isClosed = false;

  constructor(store: Store, config: JournalConfig, folders: RunFolders, deadHosts: DeadHosts) {
    const isInUse = () =>
      store.sql("SELECT 1 FROM runs WHERE host IS NOT NULL AND status != 'awaiting_approval'").get() !== undefined;

    this.#store = store;
    this.#folders = folders;
    this.#deadHosts = deadHosts;
    this.#removable = new RemovableRuns(store, config);
    this.#freeSpace = new FreeSpace(store, isInUse);
    Deno.unrefTimer(this.#idleTimer);
  }

  onRunStarted(): void {
    if (performance.now() - this.#checkedAt > BUSY_PASS_MS) this.#checkAll();
  }

  onRunEnded(): void {
    if (this.#sizeTimer !== undefined || this.#isClosed) return;

    this.#sizeTimer = setTimeout(() => this.#enqueue(() => this.#checkSize()), SIZE_CHECK_MS);
    Deno.unrefTimer(this.#sizeTimer);
  }

  /** Until the result is disposed of, this process removes no script that begins from now on for the sake of size. */
  keepNewRuns(): Disposable {
    const keep = { since: Date.now() };
    this.#keeps.add(keep);

    return {
      [Symbol.dispose]: () => {
        this.#keeps.delete(keep);
        this.onRunEnded();
      },
    };
  }

  /** For a run whose row someone else has removed. */
  async cleanUpAfter(id: string): Promise<void> {
    await this.#folders.remove(id);
    await this.#enqueue(() => this.#releaseSpace());
  }

  /** Finishes what is due, so that the limit also holds after a process that makes a single run. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#idleTimer);
    clearTimeout(this.#sizeTimer);

    await this.#passes;
    if (this.#store.isStuck) return;

    if (this.#sizeTimer !== undefined) await this.#enqueue(() => this.#checkSize());
    if (this.#hasSpaceToRelease) await this.#enqueue(() => this.#releaseSpace());
  }

  #checkAll(): void {
    this.#checkedAt = performance.now();

    this.#enqueue(async () => {
      const hasRemoved = [await this.#removeAll(() => this.#removable.expired()), await this.#removeExcess()];
      await this.#folders.sweep();

      const isDue = hasRemoved.includes(true) || this.#hasSpaceToRelease || this.#freeSpace.bytes > MAX_FREE_BYTES;
      if (isDue) await this.#releaseSpace();
    });
  }

  async #checkSize(): Promise<void> {
    this.#sizeTimer = undefined;
    if (await this.#removeExcess()) await this.#releaseSpace();
  }

  async #removeExcess(): Promise<boolean> {
    // A run counts only once no host has it.
    this.#deadHosts.tryRelease(this.#deadHosts.all());

    // A set keeps its order, so the first is the earliest.
    const keepSince = () => this.#keeps.values().next().value?.since ?? Number.MAX_SAFE_INTEGER;
    return this.#removable.isTooLarge && await this.#removeAll(() => this.#removable.excess(keepSince()));
  }

  /** Says whether it removed any. `next` is asked again under the lock, as a run may have been resumed by then. */
  async #removeAll(next: () => RemovableRun[]): Promise<boolean> {
    let hasRemoved = false;

    while (next().length > 0) {
      const removed = await this.#store.write(() => {
        const runs = next();
        for (const { number } of runs) this.#store.sql("DELETE FROM runs WHERE number = ?").run(number);
        return runs;
      });
      hasRemoved = this.#hasSpaceToRelease = true;

      for (const { id, folder_size } of removed) if (folder_size > 0) await this.#folders.remove(id);
      await sleep(STEP_PAUSE_MS);
    }
    return hasRemoved;
  }

  async #releaseSpace(): Promise<void> {
    this.#hasSpaceToRelease = !await this.#freeSpace.release();
  }

  #enqueue(pass: () => Promise<void>): Promise<void> {
    const done: Promise<void> = (this.#passes?.then(pass) ?? pass()).catch(() => {}).then(() => {
      if (this.#passes === done) this.#passes = undefined;
    });
    return this.#passes = done;
  }
}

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
