import { ToolError } from "../../runtime/lib/errors.ts";
import type { Board, Task } from "./board.ts";
import type { Caller } from "./caller.ts";
import { claimHeld } from "./claim_held.ts";
import { awaitedBy, childrenOf, putInLine, setStatus } from "./dependencies.ts";
import { inSeconds, record } from "./events.ts";
import { describeTask } from "./reading.ts";
import { endRun, renewLease, type Run, startRun } from "./runs.ts";
import { DEFAULT_LEASE_SECONDS, type Input, type Output } from "./schemas.ts";
import { workerContext } from "./worker_context.ts";

export function claim(board: Board, args: Input<"claim">, caller: Caller): Output<"claim"> {
  const { task_id, assignee, tenant, lease_seconds } = args;

  const [task] = task_id ? [board.get(task_id)] : board.inTurn({ status: "ready", assignee, tenant });
  if (!task) return { ok: true, task_id: null, run_id: null, task: null, worker_context: null };

  for (const field of ["assignee", "tenant"] as const) {
    if (args[field] === undefined || args[field] === task[field]) continue;
    throw new ToolError("denied", `The ${field} of ${task.id} is ${JSON.stringify(task[field])}. Claim another task.`);
  }

  const run = take(board, task, lease_seconds, caller);
  const taken = describeTask(board.store, board.get(task.id));
  return { ok: true, task_id: task.id, run_id: run.id, task: taken, worker_context: workerContext(board, task) };
}

export function heartbeat(board: Board, args: Input<"heartbeat">, caller: Caller): Output<"heartbeat"> {
  const task = board.get(caller.taskId(args.task_id));
  let run = claimHeld(board.store, task, caller, args.run_id);

  // Under Hermes, a worker's task is claimed for it before it starts.
  if (task.id === caller.assignedTask) run ??= take(board, task, DEFAULT_LEASE_SECONDS, caller);
  if (!run) {
    throw new ToolError("failed", `${task.id} is ${task.status}, not running. Take it with kanban_claim first.`);
  }

  if (args.note) record(board.store, task.id, "heartbeat", { note: args.note }, run.id);
  return { ok: true, task_id: task.id, claim_expires: inSeconds(renewLease(board.store, task, run)) };
}

export function complete(board: Board, args: Input<"complete">, caller: Caller): Output<"complete"> {
  const { store } = board;
  const { summary, result, created_cards, artifacts } = args;
  const task = board.get(caller.taskId(args.task_id));
  const run = claimHeld(store, task, caller, args.run_id) ?? startRun(store, task, null);

  const awaited = awaitedBy(store, task.id).join(", ");
  if (awaited) throw new ToolError("failed", `${task.id} cannot be done before its parents are: ${awaited}.`);
  for (const id of created_cards ?? []) board.get(id);

  const metadata = artifacts ? { ...args.metadata, artifacts } : args.metadata;
  endRun(store, run.id, "completed", { summary, result, metadata });
  setStatus(store, task.id, "done");
  record(store, task.id, "completed", { created_cards }, run.id);

  for (const child of childrenOf(store, task.id)) {
    if (board.get(child).status === "todo" && putInLine(store, child) === "ready") record(store, child, "promoted");
  }

  caller.forget(task.id);
  return { ok: true, task_id: task.id, run_id: run.id };
}

export function block(board: Board, { task_id, run_id, reason }: Input<"block">, caller: Caller): Output<"block"> {
  const { store } = board;
  const task = board.get(caller.taskId(task_id));
  if (task.status === "blocked") {
    throw new ToolError("failed", `${task.id} is already blocked. Add to the reason with kanban_comment.`);
  }

  const run = claimHeld(store, task, caller, run_id) ?? startRun(store, task, null);
  endRun(store, run.id, "blocked", { summary: reason });
  setStatus(store, task.id, "blocked");
  record(store, task.id, "blocked", { reason }, run.id);

  caller.forget(task.id);
  return { ok: true, task_id: task.id, run_id: run.id };
}

function take({ store, name }: Board, task: Task, leaseSeconds: number, caller: Caller): Run {
  if (task.status !== "ready") {
    throw new ToolError("failed", `${task.id} is ${task.status}, and only a task that is ready can be claimed.`);
  }

  const run = startRun(store, task, leaseSeconds * 1000);
  renewLease(store, task, run);
  setStatus(store, task.id, "running");
  record(store, task.id, "claimed", { lease_seconds: leaseSeconds }, run.id);

  caller.remember({ board: name, task_id: task.id, run_id: run.id });
  return run;
}
