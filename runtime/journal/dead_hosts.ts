import type { HostLease } from "./host_lease.ts";
import type { RunFolders } from "./run_folders.ts";
import type { Store } from "./store/store.ts";
import { StoreError } from "./store/store_error.ts";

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
