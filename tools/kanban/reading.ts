import type { Store } from "../../runtime/journal/store/store.ts";
import type { Board, Task } from "./board.ts";
import type { Caller } from "./caller.ts";
import { childrenOf, parentsOf } from "./dependencies.ts";
import { commentsOf, eventsOf, inSeconds } from "./events.ts";
import { type Run, runsOf } from "./runs.ts";
import type { Input, Output } from "./schemas.ts";
import { workerContext } from "./worker_context.ts";

const SHOWN_RUNS = 50;

export function show(board: Board, { task_id }: Input<"show">, caller: Caller): Output<"show"> {
  const { store } = board;
  const task = board.get(caller.taskId(task_id));

  return {
    task: describeTask(store, task),
    ...familyOf(store, task),
    comments: commentsOf(store, task.id),
    events: eventsOf(store, task.id),
    runs: runsOf(store, task.id).slice(-SHOWN_RUNS).map(describeRun),
    worker_context: workerContext(board, task),
  };
}

export function list(board: Board, { limit, ...filter }: Input<"list">): Output<"list"> {
  const { store } = board;
  const found = board.inTurn({ ...filter, limit: limit + 1 });

  const tasks = found.slice(0, limit)
    .map((task) => ({ ...summarize(task, runsOf(store, task.id)), ...familyOf(store, task) }));
  return { tasks, count: tasks.length, limit, truncated: found.length > limit };
}

export function describeTask(store: Store, task: Task): Output<"show">["task"] {
  const { board, card, idempotency_key } = task;
  const runs = runsOf(store, task.id);

  return {
    ...summarize(task, runs),
    board,
    body: card.body ?? null,
    result: runs.at(-1)?.report.result ?? null,
    skills: card.skills,
    max_runtime_seconds: card.max_runtime_seconds ?? null,
    idempotency_key,
  };
}

function summarize({ id, card, status, assignee, tenant, priority, created_at }: Task, runs: Run[]) {
  const claim = runs.find(({ outcome }) => outcome === null);

  return {
    id,
    title: card.title,
    status,
    assignee,
    tenant,
    priority,
    workspace_kind: card.workspace_kind,
    workspace_path: card.workspace_path ?? null,
    created_at: inSeconds(created_at),
    started_at: timeOrNull(runs[0]?.started_at),
    completed_at: timeOrNull(runs.find(({ outcome }) => outcome === "completed")?.ended_at),
    current_run_id: claim?.id ?? null,
    claim_expires: timeOrNull(claim?.expires_at),
  };
}

function describeRun({ id, profile, outcome, report, started_at, ended_at }: Run) {
  return {
    id,
    profile,
    status: outcome === "completed" ? "done" : outcome ?? "running",
    outcome,
    summary: report.summary ?? null,
    metadata: report.metadata ?? null,
    started_at: inSeconds(started_at),
    ended_at: timeOrNull(ended_at),
  };
}

function familyOf(store: Store, { id }: Task) {
  return { parents: parentsOf(store, id), children: childrenOf(store, id) };
}

function timeOrNull(milliseconds?: number | null): number | null {
  return typeof milliseconds === "number" ? inSeconds(milliseconds) : null;
}
