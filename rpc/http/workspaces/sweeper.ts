import { basename } from "node:path";
import type { Kernel } from "../../../runtime/kernel.ts";
import { messageOf } from "../../../runtime/lib/errors.ts";
import { removeStaleTempFiles } from "../../../runtime/lib/fs.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import type { WorkspaceFolders, WorkspaceMachines } from "./workspace_folders.ts";
import type { WorkspaceTable } from "./workspace_table.ts";

const SWEEP_EVERY_MS = 1000;
const ORPHANS_EVERY_MS = 600_000;
const IDLE_MS = 10_000;
const EXPIRED_AT_ONCE = 100;

interface Deps {
  kernel: Kernel;
  table: WorkspaceTable;
  folders: WorkspaceFolders;
  machines: WorkspaceMachines;
  notify: Notify;
  closed: AbortSignal;
}

/** Removes expired workspaces and what killed servers left, and closes idle ones. Every server on a home does this. */
export class Sweeper implements AsyncDisposable {
  readonly #deps: Deps;
  #timer?: ReturnType<typeof setTimeout>;
  #sweeping?: Promise<void>;
  #orphansDueAt = 0;
  #lastFailure?: string;

  constructor(deps: Deps) {
    this.#deps = deps;
    deps.closed.addEventListener("abort", () => clearTimeout(this.#timer));
    this.#schedule();
  }

  /** Ends the processes of a workspace whose record is gone, and removes its folders. */
  async destroy(path: string): Promise<void> {
    await this.#close(path);
    await this.#deps.folders.remove(path);
  }

  /** Call this once `closed` has aborted. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.#sweeping;
  }

  #schedule(): void {
    if (this.#deps.closed.aborted) return;

    this.#timer = setTimeout(() => {
      this.#sweeping = this.#sweep().catch((error) => this.#report(error)).finally(() => this.#schedule());
    }, SWEEP_EVERY_MS);
    Deno.unrefTimer(this.#timer);
  }

  async #sweep(): Promise<void> {
    const { kernel: { store, journal, sessions }, table, folders, machines } = this.#deps;
    if (!folders.exist) return;

    journal.index.markOrphansInterrupted();
    while (!this.#deps.closed.aborted && table.expired(1).length > 0) {
      const expired = await store.write(() => {
        const rows = table.expired(EXPIRED_AT_ONCE);
        for (const { id } of rows) table.delete(id);
        return rows;
      });
      for (const row of expired) await this.destroy(folders.pathOf(row)).catch((error) => this.#report(error));
    }

    for (const { path, usedAt } of machines.openWorkspaces()) {
      // Another server may have deleted it.
      if (!table.has(basename(path))) await this.#close(path);
      else if (Date.now() - usedAt > IDLE_MS && !table.isHeld(basename(path)) && !sessions.hasAnyIn(path)) {
        await machines.closeWorkspace(path);
      }
    }

    removeStaleTempFiles(folders.uploads);
    if (Date.now() >= this.#orphansDueAt) await this.#removeOrphans();
  }

  /** A record is written before its folders, so folders without one are never in use. */
  async #removeOrphans(): Promise<void> {
    const { table, folders } = this.#deps;
    this.#orphansDueAt = Date.now() + ORPHANS_EVERY_MS;

    for await (const path of folders.all()) {
      if (this.#deps.closed.aborted) return;
      if (!table.has(basename(path))) await folders.remove(path).catch((error) => this.#report(error));
    }
  }

  async #close(path: string): Promise<void> {
    await this.#deps.kernel.sessions.endIn(path);
    await this.#deps.machines.closeWorkspace(path);
  }

  #report(error: unknown): void {
    const message = `Expired workspaces could not be removed: ${messageOf(error)}`;
    if (message !== this.#lastFailure) this.#deps.notify({ level: "warning", message });
    this.#lastFailure = message;
  }
}
