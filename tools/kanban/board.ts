import type { Store } from "../../runtime/journal/store/store.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { parseJson, stringifyJson } from "../../runtime/lib/json.ts";
import type { Card, Input, Status } from "./schemas.ts";

export interface Task {
  id: string;
  board: string;
  status: Status;
  assignee: string;
  tenant: string | null;
  priority: number;
  idempotency_key: string | null;
  card: Card;
  created_at: number;
}

type Filter = Partial<Omit<Input<"list">, "board">>;

/** A named set of one owner's tasks. A board is never created: it exists once a task is on it. */
export class Board {
  constructor(readonly store: Store, readonly owner: string, readonly name: string) {}

  get(id: string): Task {
    const row = this.store.sql("SELECT * FROM tasks WHERE id = ? AND owner = ?").get(id, this.owner);
    if (row?.board === this.name) return taskOf(row);

    const hint = row ? `It is on ${JSON.stringify(row.board)}: give that as board.` : "Call kanban_list for the ids.";
    throw new ToolError("not_found", `The board ${JSON.stringify(this.name)} has no task ${id}. ${hint}`);
  }

  findByKey(key: string): Task | undefined {
    const row = this.store.sql("SELECT * FROM tasks WHERE owner = ? AND board = ? AND idempotency_key = ?")
      .get(this.owner, this.name, key);
    return row && taskOf(row);
  }

  /** Highest priority first, then oldest first. */
  find({ status, assignee, tenant, limit = 1, offset = 0 }: Filter): Task[] {
    const filters = Object.entries({ owner: this.owner, board: this.name, status, assignee, tenant })
      .filter((filter): filter is [string, string] => filter[1] !== undefined);
    const where = filters.map(([column]) => `${column} = ?`).join(" AND ");

    return this.store.sql(`SELECT * FROM tasks WHERE ${where} ORDER BY priority DESC, number LIMIT ? OFFSET ?`)
      .all(...filters.map(([, value]) => value), limit, offset).map(taskOf);
  }

  add(
    { status, assignee, tenant, priority, idempotency_key, card }: Omit<Task, "id" | "board" | "created_at">,
  ): string {
    const id = `t_${crypto.getRandomValues(new Uint8Array(6)).toHex()}`;

    this.store.sql(`
      INSERT INTO tasks (id, owner, board, status, assignee, tenant, priority, idempotency_key, card, created_at)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    `).run(
      ...[id, this.owner, this.name, status, assignee, tenant, priority, idempotency_key],
      JSON.stringify(card),
      Date.now(),
    );
    return id;
  }
}

function taskOf(row: Record<string, unknown>): Task {
  return { ...row, card: parseJson(String(row.card)) } as Task;
}

export function parentsOf(store: Store, id: string): string[] {
  return store.sql("SELECT parent FROM task_links WHERE child = ? ORDER BY rowid").all(id)
    .map(({ parent }) => String(parent));
}

export function childrenOf(store: Store, id: string): string[] {
  return store.sql("SELECT child FROM task_links WHERE parent = ? ORDER BY rowid").all(id)
    .map(({ child }) => String(child));
}

export function unfinishedParents(store: Store, id: string): string[] {
  return store.sql("SELECT id FROM task_links JOIN tasks ON id = parent WHERE child = ? AND status != 'done'").all(id)
    .map(({ id }) => String(id));
}

/** Whether `later` is `earlier`, or depends on it through any chain of links. */
export function dependsOn(store: Store, later: string, earlier: string): boolean {
  return store.sql(`
    WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT child FROM task_links JOIN line ON parent = id)
    SELECT 1 FROM line WHERE id = ?
  `).get(earlier, later) !== undefined;
}

/** Returns false if the link already existed. */
export function addLink(store: Store, parent: string, child: string): boolean {
  return store.sql("INSERT OR IGNORE INTO task_links VALUES (?, ?)").run(parent, child).changes > 0;
}

export function setStatus(store: Store, id: string, status: Status): void {
  store.sql("UPDATE tasks SET status = ? WHERE id = ?").run(status, id);
}

/** Makes a task `ready`, or `todo` if it has parents to wait for. */
export function enqueue(store: Store, id: string): Status {
  const status = unfinishedParents(store, id).length === 0 ? "ready" : "todo";
  setStatus(store, id, status);
  return status;
}

const SHOWN_EVENTS = 50;
const SHOWN_COMMENTS = 200;

type EventKind =
  | "created"
  | "linked"
  | "promoted"
  | "claimed"
  | "heartbeat"
  | "expired"
  | "completed"
  | "blocked"
  | "unblocked"
  | "commented";

/** Returns the event's id. */
export function recordEvent(store: Store, task: string, kind: EventKind, payload: object = {}, runId?: number): number {
  const added = store.sql("INSERT INTO task_events (task, kind, payload, run_id, created_at) VALUES (?, ?, ?, ?, ?)")
    .run(task, kind, stringifyJson(payload), runId ?? null, Date.now());
  return Number(added.lastInsertRowid);
}

/** Returns only the most recent ones, oldest first. */
export function eventsOf(store: Store, task: string) {
  const rows = store.sql("SELECT * FROM task_events WHERE task = ? ORDER BY id DESC LIMIT ?").all(task, SHOWN_EVENTS);

  return rows.reverse().map((row) => {
    const { body: _shownAsComment, ...payload } = parseJson(String(row.payload)) as Record<string, unknown>;
    const run_id = row.run_id as number | null;
    return { kind: String(row.kind), payload, run_id, created_at: toSeconds(Number(row.created_at)) };
  });
}

/** Returns only the most recent ones, oldest first. */
export function commentsOf(store: Store, task: string) {
  return store.sql("SELECT * FROM task_events WHERE task = ? AND kind = 'commented' ORDER BY id DESC LIMIT ?")
    .all(task, SHOWN_COMMENTS).reverse().map((row) => ({
      id: Number(row.id),
      ...parseJson(String(row.payload)) as { author: string; body: string },
      created_at: toSeconds(Number(row.created_at)),
    }));
}

/** The store has milliseconds, and Hermes' results have seconds. */
export function toSeconds(milliseconds: number): number {
  return Math.floor(milliseconds / 1000);
}
