import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../lib/limits.ts";
import { endAbandonedRuns } from "./abandoned_runs.ts";
import type { JournalConfig } from "./config.ts";
import type { DeadHosts } from "./hosts.ts";
import type { RunFolders } from "./run_folders.ts";
import { FreeSpace, STEP_PAUSE_MS } from "./store/free_space.ts";
import type { Store } from "./store/store.ts";

/** How soon after a run's end the size is checked. One check serves all the runs that end meanwhile. */
const SIZE_CHECK_MS = 100;

/** How often a full pass runs: while runs are starting, and while the process is idle. */
const BUSY_PASS_MS = 10_000;
const IDLE_PASS_MS = 60_000;

/** More free space than this means that an earlier process failed to release it. */
const MAX_FREE_BYTES = MIB;

/**
 * Removes old runs in the background, in short steps, and returns their space to the disk. It ignores store errors: the
 * next pass tries again, and other users of the store report the same error.
 */
export class Pruner implements AsyncDisposable {
  readonly #store: Store;
  readonly #folders: RunFolders;
  readonly #deadHosts: DeadHosts;
  readonly #removable: RemovableRuns;
  readonly #freeSpace: FreeSpace;
  readonly #exemptions = new Set<{ since: number }>();
  readonly #idleTimer = setInterval(() => this.#checkAll(), IDLE_PASS_MS);
  #sizeTimer?: ReturnType<typeof setTimeout>;
  #checkedAt = -Infinity;
  /** The last of the passes that are under way or waiting. They run one at a time. */
  #passes?: Promise<void>;
  #hasSpaceToRelease = false;
  #isClosed = false;

  constructor(store: Store, config: JournalConfig, folders: RunFolders, deadHosts: DeadHosts) {
    const isInUse = () =>
      store.sql("SELECT 1 FROM runs WHERE host IS NOT NULL AND status NOT LIKE 'awaiting%'").get() !== undefined;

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

  /** Until the result is disposed of, this process exempts scripts that start from now on from the size limit. */
  keepNewRuns(): Disposable {
    const exemption = { since: Date.now() };
    this.#exemptions.add(exemption);

    return {
      [Symbol.dispose]: () => {
        this.#exemptions.delete(exemption);
        this.onRunEnded();
      },
    };
  }

  /** Removes the folder and frees the space of a run whose row the caller has deleted. */
  async cleanUpAfter(id: string): Promise<void> {
    await this.#folders.remove(id);
    await this.#enqueue(() => this.#releaseSpace());
  }

  /** Finishes pending passes, so that the size limit also holds for a process that makes a single run. */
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
      endAbandonedRuns(this.#store);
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
    // A run's size is counted only once no host holds it.
    this.#deadHosts.tryRelease(this.#deadHosts.all());

    // A set keeps its order, so the first is the earliest.
    const keepSince = () => this.#exemptions.values().next().value?.since ?? Number.MAX_SAFE_INTEGER;
    return this.#removable.isTooLarge && await this.#removeAll(() => this.#removable.excess(keepSince()));
  }

  /** Returns whether it removed any. `next` is called again under the lock, in case a run has been resumed. */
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

/** Removing a little extra saves a full journal from needing a checkpoint after every run. */
const MARGIN = 0.05;
const MAX_MARGIN_BYTES = 4 * MIB;

const IS_REMOVABLE = "host IS NULL AND status NOT LIKE 'awaiting%' AND needs_rollback = 0";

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
    return takeBytes(expired, BATCH_BYTES);
  }

  /**
   * Picks the oldest runs, and resumable ones only when no others are left. It never picks the script that ended last,
   * or scripts that started at `keepSince` or later.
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
    return takeBytes(ended.length > 0 ? ended : oldest("status = 'interrupted'"), Math.min(excess, BATCH_BYTES));
  }

  #totalBytes(): number {
    return Number(this.#store.sql("SELECT size FROM journal").get()?.size);
  }

  #runs(source: string, value: number): RemovableRun[] {
    const select = this.#store.sql(`SELECT number, id, size, folder_size FROM ${source}`);
    return select.all(value) as unknown as RemovableRun[];
  }
}

/** The shortest prefix of `runs` whose sizes add up to `bytes`. */
function takeBytes(runs: RemovableRun[], bytes: number): RemovableRun[] {
  const last = runs.findIndex(({ size }) => (bytes -= size) <= 0);
  return last === -1 ? runs : runs.slice(0, last + 1);
}
