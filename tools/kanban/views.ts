import type { Store } from "../../runtime/journal/store/store.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import { clip } from "../../runtime/lib/text.ts";
import { type Board, childrenOf, commentsOf, eventsOf, parentsOf, type Task, toSeconds } from "./board.ts";
import type { Caller } from "./caller.ts";
import { type Run, runsOf } from "./runs.ts";
import type { Input, Output } from "./schemas.ts";

const SHOWN_RUNS = 50;

export function show(board: Board, { task_id }: Input<"show">, caller: Caller): Output<"show"> {
  const { store } = board;
  const task = board.get(caller.taskId(task_id));

  return {
    task: describeTask(store, task),
    ...linksOf(store, task),
    comments: commentsOf(store, task.id),
    events: eventsOf(store, task.id),
    runs: runsOf(store, task.id).slice(-SHOWN_RUNS).map(describeRun),
    worker_context: workerContext(board, task),
  };
}

export function list(board: Board, { limit, ...filter }: Input<"list">): Output<"list"> {
  const { store } = board;
  const found = board.find({ ...filter, limit: limit + 1 });

  const tasks = found.slice(0, limit)
    .map((task) => ({ ...summarize(task, runsOf(store, task.id)), ...linksOf(store, task) }));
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
    created_at: toSeconds(created_at),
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
    started_at: toSeconds(started_at),
    ended_at: timeOrNull(ended_at),
  };
}

function linksOf(store: Store, { id }: Task) {
  return { parents: parentsOf(store, id), children: childrenOf(store, id) };
}

function timeOrNull(milliseconds?: number | null): number | null {
  return typeof milliseconds === "number" ? toSeconds(milliseconds) : null;
}

const MAX_ENTRIES = 30;
const MAX_ENTRY_CHARS = 4000;

/** Everything that a worker needs to start on a task, as Markdown for a prompt. */
export function workerContext(board: Board, { id, card }: Task): string {
  const { store } = board;

  const parentReports = parentsOf(store, id).map((parentId) => {
    const parent = board.get(parentId);
    const { summary, result, metadata } = runsOf(store, parentId).at(-1)?.report ?? {};
    const heading = `${parentId} (${parent.status}): ${parent.card.title}`;
    return [heading, summary, result, metadata && stringifyJson(metadata)].filter(Boolean).join("\n");
  });

  const attempts = runsOf(store, id).filter(({ outcome }) => outcome !== null)
    .map(({ outcome, report }) => [outcome, report.summary].filter(Boolean).join(": "));

  return [
    `# Task ${id}: ${card.title}`,
    card.body,
    card.workspace_path && `Workspace (${card.workspace_kind}): ${card.workspace_path}`,
    card.skills.length > 0 && `Skills: ${card.skills.join(", ")}`,
    section("Parents", parentReports),
    section("Attempts", attempts),
    section("Comments", commentsOf(store, id).map(({ author, body }) => `${author}: ${body}`)),
  ].filter(Boolean).join("\n\n");
}

function section(title: string, entries: string[]): string | undefined {
  if (entries.length === 0) return undefined;

  const leftOut = entries.length > MAX_ENTRIES ? ` (the last ${MAX_ENTRIES} of ${entries.length})` : "";
  return [`## ${title}${leftOut}\n`, ...entries.slice(-MAX_ENTRIES).map(listItem)].join("\n");
}

/** Later lines are indented, so that one entry's text cannot pose as another entry. */
function listItem(entry: string): string {
  return `- ${clip(entry, MAX_ENTRY_CHARS, " [cut]").replace(/\r\n?|\n/g, "\n  ")}`;
}
