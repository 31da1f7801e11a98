import type { Store } from "../../runtime/journal/store/store.ts";
import { parseJson, stringifyJson } from "../../runtime/lib/json.ts";

const SHOWN_EVENTS = 50;
const SHOWN_COMMENTS = 200;

type Kind =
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

/** Gives the event's id. */
export function record(store: Store, task: string, kind: Kind, payload: object = {}, runId?: number): number {
  const added = store.sql("INSERT INTO task_events (task, kind, payload, run_id, created_at) VALUES (?, ?, ?, ?, ?)")
    .run(task, kind, stringifyJson(payload), runId ?? null, Date.now());
  return Number(added.lastInsertRowid);
}

/** The latest, oldest first. */
export function eventsOf(store: Store, task: string) {
  const rows = store.sql("SELECT * FROM task_events WHERE task = ? ORDER BY id DESC LIMIT ?").all(task, SHOWN_EVENTS);

  return rows.reverse().map((row) => {
    const { body: _shownAsComment, ...payload } = parseJson(String(row.payload)) as Record<string, unknown>;
    const run_id = row.run_id as number | null;
    return { kind: String(row.kind), payload, run_id, created_at: inSeconds(Number(row.created_at)) };
  });
}

/** The latest, oldest first. */
export function commentsOf(store: Store, task: string) {
  return store.sql("SELECT * FROM task_events WHERE task = ? AND kind = 'commented' ORDER BY id DESC LIMIT ?")
    .all(task, SHOWN_COMMENTS).reverse().map((row) => ({
      id: Number(row.id),
      ...parseJson(String(row.payload)) as { author: string; body: string },
      created_at: inSeconds(Number(row.created_at)),
    }));
}

/** The store has milliseconds, and Hermes' results have seconds. */
export function inSeconds(milliseconds: number): number {
  return Math.floor(milliseconds / 1000);
}
