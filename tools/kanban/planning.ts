import { ToolError } from "../../runtime/lib/errors.ts";
import type { Board } from "./board.ts";
import type { Caller } from "./caller.ts";
import { addLink, follows, putInLine } from "./dependencies.ts";
import { record } from "./events.ts";
import type { Input, Output } from "./schemas.ts";

export function create(board: Board, args: Input<"create">): Output<"create"> {
  const { assignee, parents, tenant = null, priority, triage, idempotency_key = null, board: _, ...card } = args;

  const existing = idempotency_key && board.withKey(idempotency_key);
  if (existing) return { ok: true, task_id: existing.id, status: existing.status };

  const id = board.add({ status: "triage", assignee, tenant, priority, idempotency_key, card });
  for (const parent of parents) addLink(board.store, board.get(parent).id, id);

  const status = triage ? "triage" : putInLine(board.store, id);
  record(board.store, id, "created", { status });
  return { ok: true, task_id: id, status };
}

export function link(board: Board, { parent_id, child_id }: Input<"link">): Output<"link"> {
  const { store } = board;
  const [parent, child] = [board.get(parent_id), board.get(child_id)];

  if (follows(store, parent_id, child_id)) {
    const reason = parent_id === child_id ? "they are the same task" : `${parent_id} already comes after ${child_id}`;
    throw new ToolError("invalid_arguments", `That link would make a cycle: ${reason}.`);
  }
  if (child.status === "done" && parent.status !== "done") {
    throw new ToolError("failed", `${child_id} is done, so it cannot wait for ${parent_id}. Create a new task.`);
  }

  if (addLink(store, parent_id, child_id)) record(store, child_id, "linked", { parent_id });
  if (child.status === "ready") putInLine(store, child_id);
  return { ok: true, parent_id, child_id };
}

export function unblock(board: Board, { task_id }: Input<"unblock">, caller: Caller): Output<"unblock"> {
  const { status: before } = board.get(task_id);
  if (before !== "blocked" && before !== "triage") {
    throw new ToolError("failed", `${task_id} is ${before}. Only a task that is blocked or in triage is unblocked.`);
  }

  const status = putInLine(board.store, task_id);
  record(board.store, task_id, "unblocked", { status });
  caller.forget(task_id);
  return { ok: true, task_id, status };
}

export function comment(board: Board, { task_id, body, author }: Input<"comment">, caller: Caller): Output<"comment"> {
  const comment_id = record(board.store, board.get(task_id).id, "commented", { author: author ?? caller.name, body });
  return { ok: true, task_id, comment_id };
}
