import { join } from "node:path";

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
