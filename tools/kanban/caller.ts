import type { Store } from "../../runtime/journal/store/store.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { isHeld } from "./runs.ts";

const STATE_KEY = "kanban_claims";

interface Claim {
  board: string;
  task_id: string;
  run_id: number;
}

/** What a call's scope and environment say of it: which task is its own, and under which claim. */
export class Caller {
  readonly #store: Store;
  readonly #scope: Scope;
  readonly #env: Environment;

  constructor(store: Store, scope: Scope, env: Environment) {
    this.#store = store;
    this.#scope = scope;
    this.#env = env;
  }

  /** Whether the scope has ever claimed. If so, a claim that it does not remember is someone else's. */
  get isWorker(): boolean {
    return this.#scope.state.has(STATE_KEY);
  }

  /** The task that whoever started this process handed to it. */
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
    this.#scope.state.set(STATE_KEY, [...this.#liveClaims(), claim]);
  }

  forget(taskId: string): void {
    if (this.isWorker) this.#scope.state.set(STATE_KEY, this.#claims().filter(({ task_id }) => task_id !== taskId));
  }

  /** A claim that was lost counts until the next is made, as its holder may not know, and may mean that task. */
  #ownClaim(): Claim | undefined {
    const claims = this.#claims();
    if (claims.length <= 1) return claims[0];

    const ids = claims.map(({ task_id }) => task_id).join(", ");
    throw new ToolError("invalid_arguments", `Give task_id, as you have claimed more than one task: ${ids}.`);
  }

  #claimOn(taskId: string): Claim | undefined {
    return this.#claims().find(({ task_id }) => task_id === taskId);
  }

  #liveClaims(): Claim[] {
    return this.#claims().filter(({ run_id }) => isHeld(this.#store, run_id));
  }

  #claims(): Claim[] {
    return this.#scope.state.get(STATE_KEY) as Claim[] | undefined ?? [];
  }
}
