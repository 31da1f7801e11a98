import type { Store } from "../../runtime/journal/store/store.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Task } from "./board.ts";
import type { Caller } from "./caller.ts";
import { type Run, runsOf } from "./runs.ts";

/**
 * The claim under which the caller may act on a task, or `undefined` if nobody holds it and anybody may. A caller with
 * no memory, such as `talaria call`, need not name its claim so long as it cannot be a former holder.
 */
export function claimHeld(store: Store, task: Task, caller: Caller, given?: number): Run | undefined {
  if (task.status === "done") throw new ToolError("failed", `${task.id} is already done.`);

  const claims = runsOf(store, task.id).filter(({ lease_ms }) => lease_ms !== null);
  const latest = claims.at(-1);
  const runId = given ?? caller.runOf(task.id);

  if (runId !== undefined) {
    const own = claims.find(({ id }) => id === runId);
    if (!own) throw new ToolError("denied", `${runId} is no claim on ${task.id}. Give the run_id from kanban_claim.`);
    if (own.outcome === null) return own;

    const how = own.outcome === "expired" ? "has expired" : "ended when the task was blocked";
    throw new ToolError("denied", `Your claim on ${task.id} ${how}. Stop work on it, and call kanban_claim.`);
  }

  if (latest?.outcome === "expired") {
    throw new ToolError("denied", `The claim on ${task.id} has expired. Take the task with kanban_claim first.`);
  }
  if (latest?.outcome !== null) return undefined;
  if (claims.length === 1 && !caller.isWorker) return latest;

  throw new ToolError("denied", `${task.id} is claimed. If the claim is yours, give the run_id from kanban_claim.`);
}
