import type { Store } from "../../runtime/journal/store/store.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { parseJson } from "../../runtime/lib/json.ts";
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

/** One owner's tasks under one name. A board exists as soon as a task is on it. */
export class Board {
  constructor(readonly store: Store, readonly owner: string, readonly name: string) {}

  get(id: string): Task {
    const row = this.store.sql("SELECT * FROM tasks WHERE id = ? AND owner = ?").get(id, this.owner);
    if (row?.board === this.name) return taskOf(row);

    const hint = row ? `It is on ${JSON.stringify(row.board)}: give that as board.` : "Call kanban_list for the ids.";
    throw new ToolError("not_found", `The board ${JSON.stringify(this.name)} has no task ${id}. ${hint}`);
  }

  withKey(key: string): Task | undefined {
    const row = this.store.sql("SELECT * FROM tasks WHERE owner = ? AND board = ? AND idempotency_key = ?")
      .get(this.owner, this.name, key);
    return row && taskOf(row);
  }

  /** Highest priority first, then oldest first. */
  inTurn({ status, assignee, tenant, limit = 1, offset = 0 }: Filter): Task[] {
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
