import type { Store } from "../../runtime/journal/store/store.ts";
import { parseJson, stringifyJson } from "../../runtime/lib/json.ts";
import { enqueue, recordEvent, type Task } from "./board.ts";

type Outcome = "completed" | "blocked" | "expired";

interface Report {
  summary?: string;
  result?: string;
  metadata?: Record<string, unknown>;
}

/** One attempt at a task. While it has no outcome, it is the claim on that task. */
export interface Run {
  id: number;
  profile: string;
  /** `null` if the task was completed or blocked without a claim. */
  lease_ms: number | null;
  started_at: number;
  expires_at: number | null;
  ended_at: number | null;
  outcome: Outcome | null;
  report: Report;
}

/** Oldest first. */
export function runsOf(store: Store, task: string): Run[] {
  return store.sql("SELECT * FROM task_runs WHERE task = ? ORDER BY id").all(task).map(runOf);
}

export function isActiveClaim(store: Store, runId: number): boolean {
  return store.sql("SELECT 1 FROM task_runs WHERE id = ? AND outcome IS NULL").get(runId) !== undefined;
}

export function startRun(store: Store, task: Task, leaseMs: number | null): Run {
  return runOf(
    store.sql("INSERT INTO task_runs (task, profile, lease_ms, started_at) VALUES (?, ?, ?, ?) RETURNING *")
      .get(task.id, task.assignee, leaseMs, Date.now())!,
  );
}

/** Restarts the lease, capped by the task's `max_runtime_seconds`, and returns when it ends. */
export function renewLease(store: Store, { card }: Task, run: Run): number {
  const latest = run.started_at + (card.max_runtime_seconds ?? Infinity) * 1000;
  const end = Math.min(Date.now() + (run.lease_ms ?? 0), latest);

  store.sql("UPDATE task_runs SET expires_at = ? WHERE id = ?").run(end, run.id);
  return end;
}

export function endRun(store: Store, runId: number, outcome: Outcome, report: Report): void {
  store.sql("UPDATE task_runs SET outcome = ?, report = ?, ended_at = ? WHERE id = ?")
    .run(outcome, stringifyJson(report), Date.now(), runId);
}

/** No timer watches the leases. Instead, every call runs this first. */
export function expireClaims(store: Store): void {
  const expired = store.sql(`
    UPDATE task_runs SET outcome = 'expired', ended_at = expires_at WHERE outcome IS NULL AND expires_at <= ?
    RETURNING id, task
  `).all(Date.now());

  for (const { id, task } of expired) {
    enqueue(store, String(task));
    recordEvent(store, String(task), "expired", {}, Number(id));
  }
}

function runOf(row: Record<string, unknown>): Run {
  return { ...row, report: parseJson(String(row.report)) } as Run;
}
