import type { Store } from "../../runtime/journal/store/store.ts";
import type { Status } from "./schemas.ts";

export function parentsOf(store: Store, id: string): string[] {
  return store.sql("SELECT parent FROM task_links WHERE child = ? ORDER BY rowid").all(id)
    .map(({ parent }) => String(parent));
}

export function childrenOf(store: Store, id: string): string[] {
  return store.sql("SELECT child FROM task_links WHERE parent = ? ORDER BY rowid").all(id)
    .map(({ child }) => String(child));
}

/** The parents that are not done. */
export function awaitedBy(store: Store, id: string): string[] {
  return store.sql("SELECT id FROM task_links JOIN tasks ON id = parent WHERE child = ? AND status != 'done'").all(id)
    .map(({ id }) => String(id));
}

/** Whether `later` is `earlier`, or comes after it by any chain of links. */
export function follows(store: Store, later: string, earlier: string): boolean {
  return store.sql(`
    WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT child FROM task_links JOIN line ON parent = id)
    SELECT 1 FROM line WHERE id = ?
  `).get(earlier, later) !== undefined;
}

/** `false` if the link was there already. */
export function addLink(store: Store, parent: string, child: string): boolean {
  return store.sql("INSERT OR IGNORE INTO task_links VALUES (?, ?)").run(parent, child).changes > 0;
}

export function setStatus(store: Store, id: string, status: Status): void {
  store.sql("UPDATE tasks SET status = ? WHERE id = ?").run(status, id);
}

/** Makes a task `ready`, or `todo` if it has parents to wait for. */
export function putInLine(store: Store, id: string): Status {
  const status = awaitedBy(store, id).length === 0 ? "ready" : "todo";
  setStatus(store, id, status);
  return status;
}
