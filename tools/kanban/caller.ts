import type { Store } from "../../runtime/journal/store/store.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import type { Task } from "./board.ts";
import { isActiveClaim, type Run, runsOf } from "./runs.ts";

const STATE_KEY = "kanban_claims";

interface Claim {
  board: string;
  task_id: string;
  run_id: number;
}

/** The caller's own task and claims, as recorded in its scope and its environment. */
export class Caller {
  readonly #store: Store;
  readonly #scope: Scope;
  readonly #env: Environment;

  constructor(store: Store, scope: Scope, env: Environment) {
    this.#store = store;
    this.#scope = scope;
    this.#env = env;
  }

  /** Whether the scope has ever claimed a task. If so, any claim that it does not remember is someone else's. */
  get isWorker(): boolean {
    return this.#scope.state.has(STATE_KEY);
  }

  /** The task that this process was started to work on. */
  get assignedTask(): string | undefined {
    return this.#env.HERMES_KANBAN_TASK?.trim() || undefined;
  }

  get name(): string {
    return this.#env.HERMES_PROFILE || "worker";
  }

  taskId(given?: string): string {
    const id = given ?? this.#ownClaim()?.task_id ?? this.assignedTask;
    if (id) return id;

    const hint = "Give it, claim a task with kanban_claim, or set HERMES_KANBAN_TASK.";
    throw new ToolError("invalid_arguments", `task_id is missing. ${hint}`);
  }

  boardOf(taskId?: string): string | undefined {
    return (taskId === undefined ? this.#ownClaim() : this.#claimOn(taskId))?.board;
  }

  runOf(taskId: string): number | undefined {
    const assigned = taskId === this.assignedTask ? Number(this.#env.HERMES_KANBAN_RUN_ID) : undefined;
    return this.#claimOn(taskId)?.run_id ?? (assigned || undefined);
  }

  remember(claim: Claim): void {
    const liveClaims = this.#claims().filter(({ run_id }) => isActiveClaim(this.#store, run_id));
    this.#scope.state.set(STATE_KEY, [...liveClaims, claim]);
  }

  forget(taskId: string): void {
    if (this.isWorker) this.#scope.state.set(STATE_KEY, this.#claims().filter(({ task_id }) => task_id !== taskId));
  }

  /** A lost claim still counts until the next one is made, because its holder may not know that it was lost. */
  #ownClaim(): Claim | undefined {
    const claims = this.#claims();
    if (claims.length <= 1) return claims[0];

    const ids = claims.map(({ task_id }) => task_id).join(", ");
    throw new ToolError("invalid_arguments", `Give task_id, as you have claimed more than one task: ${ids}.`);
  }

  #claimOn(taskId: string): Claim | undefined {
    return this.#claims().find(({ task_id }) => task_id === taskId);
  }

  #claims(): Claim[] {
    return this.#scope.state.get(STATE_KEY) as Claim[] | undefined ?? [];
  }
}

/**
 * Returns the caller's claim on a task, or `undefined` if the task is unclaimed and anyone may act on it. Otherwise it
 * throws. A worker that was started for the task may omit `run_id`, as long as it cannot be a former holder.
 */
export function requireClaim(store: Store, task: Task, caller: Caller, given?: number): Run | undefined {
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
  if (task.id === caller.assignedTask && claims.length === 1 && !caller.isWorker) return latest;

  throw new ToolError("denied", `${task.id} is claimed. If the claim is yours, give the run_id from kanban_claim.`);
}
