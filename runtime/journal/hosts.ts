import { join } from "node:path";
import type { RunFolders } from "./run_folders.ts";
import type { Store } from "./store/store.ts";
import { StoreError } from "./store/store_error.ts";

/**
 * Lets the processes that share a store see which of them are alive. Each locks a file of its own, and the system
 * releases the lock however the process ends. Unlike a heartbeat or a process id, a lock cannot be late or reused.
 */
export class HostLease implements Disposable {
  readonly id: string = crypto.randomUUID();
  readonly #folder: string;
  #file?: Deno.FsFile;

  constructor(home: string) {
    this.#folder = join(home, "hosts");
  }

  /** Call this before writing the host's id anywhere. */
  take(): string {
    if (this.#file) return this.id;

    // Lock first and rename afterwards, so that no other host ever sees the file unlocked.
    const draft = join(this.#folder, `.${this.id}`);
    Deno.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const file = Deno.openSync(draft, { create: true, write: true, mode: 0o600 });
    file.lockSync(true);
    Deno.renameSync(draft, join(this.#folder, this.id));

    this.#file = file;
    return this.id;
  }

  /** Also removes the file of a dead host. */
  isAlive(host: string): boolean {
    if (host === this.id) return true;

    try {
      using file = Deno.openSync(join(this.#folder, host));
      if (!file.tryLockSync(false)) return true;

      Deno.removeSync(join(this.#folder, host));
      return false;
    } catch (error) {
      return !(error instanceof Deno.errors.NotFound);
    }
  }

  /** Removes the files of hosts that died while holding no run. */
  removeStaleFiles(): void {
    try {
      for (const { name } of [...Deno.readDirSync(this.#folder)]) {
        if (!name.startsWith(".")) this.isAlive(name);
      }
    } catch {
      // The folder does not exist until a host takes a lease.
    }
  }

  [Symbol.dispose](): void {
    if (!this.#file) return;

    this.#file.close();
    this.#file = undefined;
    try {
      Deno.removeSync(join(this.#folder, this.id));
    } catch {
      // Another host saw it unlocked and removed it first.
    }
  }
}

/** An SQL condition for a row of `runs` whose wait goes on if its host dies. */
export const STILL_WAITS = `(
  status IN ('awaiting_approval', 'awaiting_tool_results') AND NOT cancel_asked
  AND iif(json_valid(progress), progress ->> 'isRestorable', 0)
  AND EXISTS (
    SELECT 1 FROM waits WHERE run = number AND answer IS NULL AND (waits.kind = 'prompt') = (status = 'awaiting_approval')
  ))`;

/** Marks the runs of processes that have died as `interrupted`, except for those that can go on waiting. */
export class DeadHosts {
  readonly #store: Store;
  readonly #lease: HostLease;
  readonly #folders: RunFolders;

  constructor(store: Store, lease: HostLease, folders: RunFolders) {
    this.#store = store;
    this.#lease = lease;
    this.#folders = folders;
  }

  /** The dead hosts that still hold a run. */
  all(): string[] {
    return this.#store.sql("SELECT DISTINCT host FROM runs WHERE host IS NOT NULL").all()
      .map(({ host }) => String(host)).filter((host) => this.has(host));
  }

  has(host: string): boolean {
    return !this.#lease.isAlive(host);
  }

  /** Must be called inside a transaction. */
  release(hosts: readonly string[] = this.all()): void {
    for (const host of hosts) {
      // Measure every run, because the host may have died before it wrote `hasFiles`.
      for (const { id } of this.#store.sql("SELECT id FROM runs WHERE host = ?").all(host)) {
        this.#folders.measure(String(id));
      }
      this.#store.sql(`UPDATE runs SET host = NULL WHERE host = ? AND ${STILL_WAITS}`).run(host);
      this.#store.sql(
        "DELETE FROM waits WHERE kind = 'prompt' AND answer IS NULL AND run IN (SELECT number FROM runs WHERE host = ?)",
      ).run(host);
      this.#store.sql("UPDATE runs SET status = 'interrupted', host = NULL WHERE host = ?").run(host);
    }
  }

  /**
   * Returns false if the store cannot be written now. Readers use this, because they must not wait or fail for that.
   */
  tryRelease(hosts: readonly string[]): boolean {
    try {
      if (hosts.length > 0) this.#store.transaction(() => this.release(hosts));
      return true;
    } catch (error) {
      if (error instanceof StoreError) return false;
      throw error;
    }
  }
}
