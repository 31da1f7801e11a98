import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../lib/limits.ts";
import type { Store } from "./store.ts";
import { freeBytesIn } from "./store_error.ts";

/** One step holds the write lock, and the event loop, for some milliseconds. */
const STEP_PAGES = 512;

/** The pause between steps, which lets other processes take the write lock. */
export const STEP_PAUSE_MS = 5;

/** Up to this size, a rebuild is over before a run's write would give up waiting, even on a slow disk. */
const QUICK_REBUILD_BYTES = 32 * MIB;

/** More than the log grows to between two checkpoints. */
const AMPLE_ROOM_BYTES = 64 * MIB;

const REBUILD_RETRY_MS = 3600 * 1000;
const CHECKPOINT_ATTEMPTS = 5;

/** Gives the pages that deletions have freed back to the disk, while other processes go on using the store. */
export class FreeSpace {
  readonly #store: Store;
  readonly #isInUse: () => boolean;
  #nextRebuildAt = 0;

  /** `isInUse` returns whether any process is doing work that a long rebuild would block. */
  constructor(store: Store, isInUse: () => boolean) {
    this.#store = store;
    this.#isInUse = isInUse;
  }

  get bytes(): number {
    return this.#store.pragma("freelist_count") * this.#store.pragma("page_size");
  }

  /** Returns false if some space could not be released yet. */
  async release(): Promise<boolean> {
    const store = this.#store;

    // Reading the free list first makes SQLite see a rebuild by another connection.
    if (this.bytes > 0 && store.pragma("auto_vacuum") === 0 && !await this.#rebuild()) return false;

    while (this.bytes > 0 && store.pragma("auto_vacuum") !== 0) {
      const pages = await this.#nextStepPages();

      // It frees one page for each row that is read.
      await store.write(() => store.sql(`PRAGMA incremental_vacuum(${pages})`).all());
      await sleep(STEP_PAUSE_MS);
    }
    return await this.#checkpoint();
  }

  /** Pages move through the write-ahead log, so on a nearly full disk each step is small and follows a checkpoint. */
  async #nextStepPages(): Promise<number> {
    const freeBytes = () => freeBytesIn(dirname(this.#store.path));
    if (freeBytes() > AMPLE_ROOM_BYTES) return STEP_PAGES;

    await this.#checkpoint();
    const pages = freeBytes() / (4 * this.#store.pragma("page_size"));
    return [STEP_PAGES, 64, 8].find((step) => step <= pages) ?? 1;
  }

  /** Both files shrink only at a checkpoint, which another process's transaction can hold back. */
  async #checkpoint(): Promise<boolean> {
    for (let attempt = 1; attempt <= CHECKPOINT_ATTEMPTS; attempt++) {
      if (this.#store.sql("PRAGMA wal_checkpoint(TRUNCATE)").get()?.busy === 0) return true;
      await sleep(attempt * STEP_PAUSE_MS);
    }
    return false;
  }

  /** SQLite can turn `auto_vacuum` on only by rewriting the file, which needs room for a copy of it and for its log. */
  async #rebuild(): Promise<boolean> {
    const store = this.#store;
    const liveBytes = store.pragma("page_count") * store.pragma("page_size") - this.bytes;

    if (performance.now() < this.#nextRebuildAt || freeBytesIn(dirname(store.path)) < 2.5 * liveBytes) return false;
    if (liveBytes > QUICK_REBUILD_BYTES && this.#isInUse()) return false;

    const isRebuilt = await rebuildInWorker(store.path);
    if (!isRebuilt) this.#nextRebuildAt = performance.now() + REBUILD_RETRY_MS;
    return isRebuilt;
  }
}

function rebuildInWorker(path: string): Promise<boolean> {
  const worker = new Worker(new URL("./rebuild_worker.ts", import.meta.url), { type: "module" });

  return new Promise<boolean>((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = (event) => {
      event.preventDefault();
      resolve(false);
    };
    worker.postMessage(path);
  }).finally(() => worker.terminate());
}
