import { join } from "node:path";
import type { RunFolders } from "./run_folders.ts";
import type { Store } from "./store/store.ts";
import { StoreError } from "./store/store_error.ts";

/**
 * Tells the processes that share a store which of them are alive. Each holds a lock on a file of its own, which the
 * system releases however the process ends: there is no heartbeat to miss, and no process id to be given out again.
 */
export class HostLease implements Disposable {
  readonly id: string = crypto.randomUUID();
  readonly #folder: string;
  #file?: Deno.FsFile;

  constructor(home: string) {
    this.#folder = join(home, "hosts");
  }

  /** Must come before this host's id is written anywhere. */
  take(): string {
    if (this.#file) return this.id;

    // Under its final name, the file is never seen unlocked.
    const draft = join(this.#folder, `.${this.id}`);
    Deno.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const file = Deno.openSync(draft, { create: true, write: true, mode: 0o600 });
    file.lockSync(true);
    Deno.renameSync(draft, join(this.#folder, this.id));

    this.#file = file;
    return this.id;
  }

  /** Also clears away the file of a host that is not. */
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

  /** Clears away the files of hosts that died with no run in hand. */
  tidy(): void {
    for (const { name } of this.#files()) {
      if (!name.startsWith(".")) this.isAlive(name);
    }
  }

  [Symbol.dispose](): void {
    if (!this.#file) return;

    this.#file.close();
    this.#file = undefined;
    try {
      Deno.removeSync(join(this.#folder, this.id));
    } catch {
      // Another host saw it unlocked, and was quicker.
    }
  }

  #files(): Deno.DirEntry[] {
    try {
      return [...Deno.readDirSync(this.#folder)];
    } catch {
      return [];
    }
  }
}

/** Marks the runs of processes that have died as `interrupted`. */
export class DeadHosts {
  readonly #store: Store;
  readonly #lease: HostLease;
  readonly #folders: RunFolders;

  constructor(store: Store, lease: HostLease, folders: RunFolders) {
    this.#store = store;
    this.#lease = lease;
    this.#folders = folders;
  }

  /** Those that still have a run in their name. */
  all(): string[] {
    return this.#store.sql("SELECT DISTINCT host FROM runs WHERE host IS NOT NULL").all()
      .map(({ host }) => String(host)).filter((host) => this.has(host));
  }

  has(host: string): boolean {
    return !this.#lease.isAlive(host);
  }

  /** Part of the caller's transaction. */
  release(hosts: readonly string[] = this.all()): void {
    for (const host of hosts) {
      // Whatever its progress says, as the host may have died before it wrote `hasFiles`.
      for (const { id } of this.#store.sql("SELECT id FROM runs WHERE host = ?").all(host)) {
        this.#folders.measure(String(id));
      }
      this.#store.sql(
        "DELETE FROM approvals WHERE decision IS NULL AND run IN (SELECT number FROM runs WHERE host = ?)",
      ).run(host);
      this.#store.sql("UPDATE runs SET status = 'interrupted', host = NULL WHERE host = ?").run(host);
    }
  }

  /** For readers, who must neither wait nor fail because the store takes no write. Says whether it did. */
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
