import { OPEN_STATUSES } from "../../../runtime/journal/run_index.ts";
import type { Store } from "../../../runtime/journal/store/store.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIN_ENTRY_BYTES } from "../../../runtime/tool/file_trees.ts";

export interface WorkspaceRow {
  id: string;
  owner: string;
  ttl_ms: number;
  expires_at: number;
  /** In bytes, as far as is known. */
  size: number;
}

const IS_IN_USE = `EXISTS (
  SELECT 1 FROM runs WHERE workspace = workspaces.id AND status IN (${OPEN_STATUSES.map((status) => `'${status}'`)}))`;

const IS_ALIVE = `(expires_at > ? OR ${IS_IN_USE})`;

const WORKSPACE_GONE = "The run's workspace has been deleted, or has expired. Start a new run.";

/** The records of created workspaces, which all servers on one home share. Call a method that writes in a transaction. */
export class WorkspaceTable {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  insert({ id, owner, ttl_ms, expires_at, size }: WorkspaceRow): void {
    this.#store.sql("INSERT INTO workspaces (id, owner, ttl_ms, expires_at, size) VALUES (?, ?, ?, ?, ?)")
      .run(id, owner, ttl_ms, expires_at, size);
  }

  /** One that has expired, or is another owner's, is `not_found`. */
  find(id: string, owner: string): WorkspaceRow {
    const row = this.#store.sql(`SELECT * FROM workspaces WHERE id = ? AND owner = ? AND ${IS_ALIVE}`)
      .get(id, owner, Date.now());
    if (row) return row as unknown as WorkspaceRow;

    const shown = JSON.stringify(id.slice(0, 100));
    throw new ToolError("not_found", `No workspace has the id ${shown}. It may have expired, or have been deleted.`);
  }

  /** Like `find`, and counts as a use. */
  renew(id: string, owner: string): WorkspaceRow {
    const row = this.find(id, owner);
    const expires_at = Date.now() + row.ttl_ms;

    this.#store.sql("UPDATE workspaces SET expires_at = ? WHERE id = ?").run(expires_at, id);
    return { ...row, expires_at };
  }

  /** Newest first. */
  list(owner: string, limit: number): WorkspaceRow[] {
    return this.#store.sql(`SELECT * FROM workspaces WHERE owner = ? AND ${IS_ALIVE} ORDER BY rowid DESC LIMIT ?`)
      .all(owner, Date.now(), limit) as unknown as WorkspaceRow[];
  }

  has(id: string): boolean {
    return this.#store.sql("SELECT 1 FROM workspaces WHERE id = ?").get(id) !== undefined;
  }

  /** Whether a run in it has not ended. */
  isInUse(id: string): boolean {
    return this.#store.sql(`SELECT 1 FROM workspaces WHERE id = ? AND ${IS_IN_USE}`).get(id) !== undefined;
  }

  /** Whether a process is at work on a run in it. */
  isHeld(id: string): boolean {
    return this.#store.sql("SELECT 1 FROM runs WHERE workspace = ? AND host IS NOT NULL").get(id) !== undefined;
  }

  expired(limit: number): WorkspaceRow[] {
    return this.#store.sql(`SELECT * FROM workspaces WHERE expires_at <= ? AND NOT ${IS_IN_USE} LIMIT ?`)
      .all(Date.now(), limit) as unknown as WorkspaceRow[];
  }

  /** Its runs stay in the journal, but nothing is left to resume them in or to roll back. */
  delete(id: string): void {
    this.#store.sql("DELETE FROM workspaces WHERE id = ?").run(id);
    this.#store.sql("UPDATE runs SET unrepeatable = coalesce(unrepeatable, ?), needs_rollback = 0 WHERE workspace = ?")
      .run(WORKSPACE_GONE, id);
  }

  /** The size of an owner's workspaces, without those that have expired. */
  bytesOf(owner: string): number {
    const sum = `SELECT total(max(size, ${MIN_ENTRY_BYTES})) AS bytes FROM workspaces WHERE owner = ? AND ${IS_ALIVE}`;
    return Number(this.#store.sql(sum).get(owner, Date.now())?.bytes);
  }

  grow(id: string, bytes: number): void {
    this.#store.sql("UPDATE workspaces SET size = max(size + ?, 0), version = version + 1 WHERE id = ?").run(bytes, id);
  }

  markUnmeasured(id: string): void {
    this.#store.sql("UPDATE workspaces SET is_measured = 0, version = version + 1 WHERE id = ?").run(id);
  }

  unmeasured(owner: string): { id: string; version: number }[] {
    return this.#store.sql("SELECT id, version FROM workspaces WHERE owner = ? AND is_measured = 0").all(owner)
      .map(({ id, version }) => ({ id: String(id), version: Number(version) }));
  }

  /** `version` is the one from before the measurement. */
  setSize(id: string, version: number, bytes: number): void {
    this.#store.sql("UPDATE workspaces SET size = ?, is_measured = (version = ?) WHERE id = ?").run(bytes, version, id);
  }
}
