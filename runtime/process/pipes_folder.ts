import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessThrown } from "../lib/errors.ts";

const LOCK = "lock";

/**
 * A runtime's own folder in the cache, for its children's pipes and sockets. The reaper removes it. If the reaper is
 * killed too, as in a power cut, the next runtime finds the folder's lock free and removes it then.
 */
export class PipesFolder implements Disposable {
  readonly path: string;
  #lock?: Deno.FsFile;

  constructor(cacheDir: string) {
    this.path = join(cacheDir, "pipes", crypto.randomUUID());
  }

  /** Creates the folder unless it exists. Someone may delete the cache at any time. */
  create(): void {
    const lockPath = join(this.path, LOCK);
    if (existsSync(lockPath)) return;

    Deno.mkdirSync(this.path, { recursive: true, mode: 0o700 });
    // A folder with no lock is never taken for abandoned, so it works without one.
    unlessThrown(() => {
      this[Symbol.dispose]();
      this.#lock = Deno.createSync(`${lockPath}.new`);
      this.#lock.lockSync(true);
      Deno.renameSync(`${lockPath}.new`, lockPath);
      removeAbandoned(dirname(this.path));
    });
  }

  [Symbol.dispose](): void {
    this.#lock?.close();
    this.#lock = undefined;
  }
}

function removeAbandoned(parent: string): void {
  for (const { name } of Deno.readDirSync(parent)) {
    unlessThrown(() => {
      using lock = Deno.openSync(join(parent, name, LOCK), { write: true });
      if (lock.tryLockSync(true)) Deno.removeSync(join(parent, name), { recursive: true });
    });
  }
}
