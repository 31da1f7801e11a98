import { existsSync, lstatSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Store } from "./store/store.ts";

const RUN_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** The disk space of an empty folder. */
const FOLDER_BYTES = 4096;

const SWEEP_EVERY_MS = 3600 * 1000;

/** A deferred run can have its folder before its row. */
const MIN_ORPHAN_AGE_MS = 600 * 1000;

/** The private folders of runs, in `runs/` in the home folder. Most runs have none. */
export class RunFolders {
  readonly #store: Store;
  readonly #root: string;

  constructor(store: Store, home: string) {
    this.#store = store;
    this.#root = join(home, "runs");
  }

  pathOf(id: string): string {
    return join(this.#root, id);
  }

  /** Adds the size of a run's folder to the run's size. Must be called inside a transaction. */
  measure(id: string): void {
    this.#store.sql("UPDATE runs SET folder_size = ? WHERE id = ?").run(bytesIn(this.pathOf(id)), id);
  }

  /** Call this after deleting the run's row. `sweep` removes whatever a failure or a crash leaves behind. */
  async remove(id: string): Promise<void> {
    if (RUN_ID.test(id)) await rm(this.pathOf(id), { recursive: true, force: true }).catch(() => {});
  }

  /** Removes the folders that have no run, unless some process has done so in the last hour. */
  async sweep(): Promise<void> {
    const store = this.#store;
    const sweptAt = Number(store.sql("SELECT swept_at FROM journal").get()?.swept_at);
    if (Math.abs(Date.now() - sweptAt) < SWEEP_EVERY_MS || !existsSync(this.#root)) return;

    for await (const { name } of Deno.readDir(this.#root)) {
      if (store.sql("SELECT 1 FROM runs WHERE id = ?").get(name)) continue;

      const changedAt = lstatSync(this.pathOf(name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Math.abs(Date.now() - changedAt) > MIN_ORPHAN_AGE_MS) await this.remove(name);
    }
    await store.write(() => store.sql("UPDATE journal SET swept_at = ?").run(Date.now()));
  }
}

/** Never throws, since a run must be closed whatever has become of its folder. */
function bytesIn(folder: string): number {
  if (!existsSync(folder)) return 0;

  let bytes = FOLDER_BYTES;
  try {
    for (const { name } of Deno.readDirSync(folder)) {
      bytes += lstatSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
    }
  } catch {
    // What could be read still counts.
  }
  return bytes;
}
