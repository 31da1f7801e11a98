import type { Store } from "../../runtime/journal/store/store.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import {
  addLink,
  Board,
  childrenOf,
  dependsOn,
  enqueue,
  recordEvent,
  setStatus,
  type Task,
  toSeconds,
  unfinishedParents,
} from "./board.ts";
import { Caller, requireClaim } from "./caller.ts";
import { endRun, expireClaims, renewLease, type Run, startRun } from "./runs.ts";
import { type Action, DEFAULT_LEASE_SECONDS, type Input, type Output } from "./schemas.ts";
import { describeTask, list, show, workerContext } from "./views.ts";

const ACTIONS: { [Name in Action]: (board: Board, args: Input<Name>, caller: Caller) => Output<Name> } = {
  show,
  list,
  create,
  claim,
  heartbeat,
  complete,
  block,
  unblock,
  comment,
  link,
};

/** The other actions are about one task, and default to the board on which the caller claimed it. */
const BOARD_WIDE_ACTIONS: Action[] = ["list", "create", "claim", "link"];

interface Context {
  store: Store;
  scope: Scope;
  env: Environment;
}

/** Each call is one transaction that holds the store's write lock, which is what makes a claim atomic. */
export function perform<Name extends Action>(action: Name, args: Input<Name>, context: Context): Output<Name> {
  const { store, scope, env } = context;

  return store.transaction(() => {
    expireClaims(store);

    const caller = new Caller(store, scope, env);
    const { board, task_id }: { board?: string; task_id?: string } = args;
    const ownBoard = BOARD_WIDE_ACTIONS.includes(action) ? undefined : caller.boardOf(task_id);
    const name = board ?? ownBoard ?? (env.HERMES_KANBAN_BOARD?.trim().toLowerCase() || "default");

    return ACTIONS[action](new Board(store, scope.principal.owner, name), args, caller);
  });
}

export function create(board: Board, args: Input<"create">): Output<"create"> {
  const { assignee, parents, tenant = null, priority, triage, idempotency_key = null, board: _, ...card } = args;

  const existing = idempotency_key && board.findByKey(idempotency_key);
  if (existing) return { ok: true, task_id: existing.id, status: existing.status };

  const id = board.add({ status: "triage", assignee, tenant, priority, idempotency_key, card });
  for (const parent of parents) addLink(board.store, board.get(parent).id, id);

  const status = triage ? "triage" : enqueue(board.store, id);
  recordEvent(board.store, id, "created", { status });
  return { ok: true, task_id: id, status };
}

export function link(board: Board, { parent_id, child_id }: Input<"link">): Output<"link"> {
  const { store } = board;
  const [parent, child] = [board.get(parent_id), board.get(child_id)];

  if (dependsOn(store, parent_id, child_id)) {
    const reason = parent_id === child_id ? "they are the same task" : `${parent_id} already comes after ${child_id}`;
    throw new ToolError("invalid_arguments", `That link would make a cycle: ${reason}.`);
  }
  if (child.status === "done" && parent.status !== "done") {
    throw new ToolError("failed", `${child_id} is done, so it cannot wait for ${parent_id}. Create a new task.`);
  }

  if (addLink(store, parent_id, child_id)) recordEvent(store, child_id, "linked", { parent_id });
  if (child.status === "ready") enqueue(store, child_id);
  return { ok: true, parent_id, child_id };
}

export function unblock(board: Board, { task_id }: Input<"unblock">, caller: Caller): Output<"unblock"> {
  const { status: before } = board.get(task_id);
  if (before !== "blocked" && before !== "triage") {
    throw new ToolError("failed", `${task_id} is ${before}. Only a task that is blocked or in triage is unblocked.`);
  }

  const status = enqueue(board.store, task_id);
  recordEvent(board.store, task_id, "unblocked", { status });
  caller.forget(task_id);
  return { ok: true, task_id, status };
}

export function comment(board: Board, { task_id, body, author }: Input<"comment">, caller: Caller): Output<"comment"> {
  const comment_id = recordEvent(board.store, board.get(task_id).id, "commented", {
    author: author ?? caller.name,
    body,
  });
  return { ok: true, task_id, comment_id };
}

export function claim(board: Board, args: Input<"claim">, caller: Caller): Output<"claim"> {
  const { task_id, assignee, tenant, lease_seconds } = args;

  const [task] = task_id ? [board.get(task_id)] : board.find({ status: "ready", assignee, tenant });
  if (!task) return { ok: true, task_id: null, run_id: null, task: null, worker_context: null };

  for (const field of ["assignee", "tenant"] as const) {
    if (args[field] === undefined || args[field] === task[field]) continue;
    throw new ToolError("denied", `The ${field} of ${task.id} is ${JSON.stringify(task[field])}. Claim another task.`);
  }

  const run = startClaim(board, task, lease_seconds, caller);
  const taken = describeTask(board.store, board.get(task.id));
  return { ok: true, task_id: task.id, run_id: run.id, task: taken, worker_context: workerContext(board, task) };
}

export function heartbeat(board: Board, args: Input<"heartbeat">, caller: Caller): Output<"heartbeat"> {
  const task = board.get(caller.taskId(args.task_id));
  let run = requireClaim(board.store, task, caller, args.run_id);

  // Under Hermes, a worker's task is claimed for it before it starts.
  if (task.id === caller.assignedTask) run ??= startClaim(board, task, DEFAULT_LEASE_SECONDS, caller);
  if (!run) {
    throw new ToolError("failed", `${task.id} is ${task.status}, not running. Take it with kanban_claim first.`);
  }

  if (args.note) recordEvent(board.store, task.id, "heartbeat", { note: args.note }, run.id);
  return { ok: true, task_id: task.id, claim_expires: toSeconds(renewLease(board.store, task, run)) };
}

export function complete(board: Board, args: Input<"complete">, caller: Caller): Output<"complete"> {
  const { store } = board;
  const { summary, result, created_cards, artifacts } = args;
  const task = board.get(caller.taskId(args.task_id));
  const run = requireClaim(store, task, caller, args.run_id) ?? startRun(store, task, null);

  const unfinished = unfinishedParents(store, task.id).join(", ");
  if (unfinished) throw new ToolError("failed", `${task.id} cannot be done before its parents are: ${unfinished}.`);
  for (const id of created_cards ?? []) board.get(id);

  const metadata = artifacts ? { ...args.metadata, artifacts } : args.metadata;
  endRun(store, run.id, "completed", { summary, result, metadata });
  setStatus(store, task.id, "done");
  recordEvent(store, task.id, "completed", { created_cards }, run.id);

  for (const child of childrenOf(store, task.id)) {
    if (board.get(child).status === "todo" && enqueue(store, child) === "ready") recordEvent(store, child, "promoted");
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

  const run = requireClaim(store, task, caller, run_id) ?? startRun(store, task, null);
  endRun(store, run.id, "blocked", { summary: reason });
  setStatus(store, task.id, "blocked");
  recordEvent(store, task.id, "blocked", { reason }, run.id);

  caller.forget(task.id);
  return { ok: true, task_id: task.id, run_id: run.id };
}

function startClaim({ store, name }: Board, task: Task, leaseSeconds: number, caller: Caller): Run {
  if (task.status !== "ready") {
    throw new ToolError("failed", `${task.id} is ${task.status}, and only a task that is ready can be claimed.`);
  }

  const run = startRun(store, task, leaseSeconds * 1000);
  renewLease(store, task, run);
  setStatus(store, task.id, "running");
  recordEvent(store, task.id, "claimed", { lease_seconds: leaseSeconds }, run.id);

  caller.remember({ board: name, task_id: task.id, run_id: run.id });
  return run;
}
