import { resolve } from "node:path";
import { z } from "zod";
import { machineOf } from "../../backends/machine/machine.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { expandHome } from "../../runtime/lib/paths.ts";
import { quote } from "../../runtime/lib/shell.ts";
import type { Scope } from "../../runtime/tool/scope.ts";

const STATE_KEY = "shell";

const shellState = z.object({
  /** Absent in the workspace. */
  cwd: z.string().optional(),
  /** How the exported variables differ from the base environment. `null` is one that was unset. */
  env: z.record(z.string(), z.string().nullable()),
});

/** The state that is carried from one command to the next. */
export type ShellState = z.output<typeof shellState>;

/** The state that a call starts from. `order` is the call's position in dispatch order. */
export interface StateSnapshot extends ShellState {
  order: number;
}

/** Where and from what state a command or a process will start. */
export interface StartPlan {
  snapshot: StateSnapshot;
  folder: string;
}

/** What one call changed. */
export interface Changes {
  cwd: string | undefined;
  /** `undefined` is a variable that is back to what it is in the base environment. */
  env: Map<string, string | null | undefined>;
}

/**
 * The start of each call, planned once. A call may wait for approval while other calls change the shell's folder, and
 * `run` must still use the folder that `intent` showed to the policy. The dispatcher gives both the same arguments
 * object, and nothing else that is private to the call, so that object is the key.
 */
export class StartPlans {
  readonly #plans = new WeakMap<object, StartPlan>();

  planFor(args: { workdir?: string }, scope: Scope): StartPlan {
    return this.#plans.getOrInsertComputed(args, () => planStart(args.workdir, scope));
  }
}

function planStart(workdir: string | undefined, scope: Scope): StartPlan {
  const { terminal, workspace } = machineOf(scope);
  const snapshot = CarriedState.of(scope).takeSnapshot();

  if (workdir !== undefined) {
    return { snapshot, folder: resolve(workspace, expandHome(workdir, terminal.home)) };
  }
  return { snapshot, folder: snapshot.cwd ?? workspace };
}

export class NoFolderError extends ToolError {
  constructor(folder: string) {
    super("not_found", `Cannot enter the folder ${folder}. Create it, or give another workdir.`);
  }
}

/**
 * Starts a command. If the shell's own folder has gone, the call fails and the shell moves to the workspace, since a
 * command such as `rm *` must not run in another folder than its writer thinks.
 */
export async function startingIn<Result>(
  { snapshot, folder }: StartPlan,
  scope: Scope,
  start: () => Promise<Result>,
): Promise<Result> {
  try {
    return await start();
  } catch (error) {
    if (!(error instanceof NoFolderError) || folder !== snapshot.cwd) throw error;

    const { workspace } = scope.machine;
    CarriedState.of(scope).merge(snapshot, { cwd: workspace, env: new Map() }, []);
    const message =
      `The shell's folder, ${folder}, has gone, so the command was not run. The shell is now in ${workspace}.`;
    throw new ToolError("not_found", message);
  }
}

/** Lines of bash that give a new shell these variables. */
export function restoreVariables(env: ShellState["env"]): string[] {
  return Object.entries(env).map(([name, value]) =>
    value === null ? `builtin unset -v ${quote(name)}` : `builtin export ${quote(`${name}=${value}`)}`
  );
}

/** The shell state of one scope. It is kept in `scope.state`, except for secrets, which must not reach the journal. */
export class CarriedState implements AsyncDisposable {
  readonly #scope: Scope;
  readonly #secretEnv = new Map<string, string>();

  /**
   * The `order` of the call that last changed each value. Parallel calls end in any order, and the later call must win.
   */
  readonly #envOrder = new Map<string, number>();
  #cwdOrder = 0;
  #snapshotCount = 0;

  static of(scope: Scope): CarriedState {
    return scope.resource(CarriedState, () => new CarriedState(scope));
  }

  private constructor(scope: Scope) {
    this.#scope = scope;
  }

  takeSnapshot(): StateSnapshot {
    const { cwd, env } = this.#saved();
    return { order: ++this.#snapshotCount, cwd, env: { ...env, ...Object.fromEntries(this.#secretEnv) } };
  }

  merge({ order }: StateSnapshot, changes: Changes, secrets: readonly string[]): void {
    if (changes.cwd === undefined && changes.env.size === 0) return;

    const saved = this.#saved();
    const env = new Map(Object.entries(saved.env));
    let cwd = saved.cwd ?? this.#scope.machine.workspace;

    if (changes.cwd !== undefined && order > this.#cwdOrder) {
      this.#cwdOrder = order;
      cwd = changes.cwd;
    }

    for (const [name, value] of changes.env) {
      if (order < (this.#envOrder.get(name) ?? 0)) continue;
      this.#envOrder.set(name, order);

      if (value && secrets.some((secret) => value.includes(secret))) {
        this.#secretEnv.set(name, value);
        env.delete(name);
        continue;
      }

      this.#secretEnv.delete(name);
      if (value === undefined) env.delete(name);
      else env.set(name, value);
    }

    const merged: ShellState = { ...(cwd !== this.#scope.machine.workspace && { cwd }), env: Object.fromEntries(env) };
    if (JSON.stringify(merged) !== JSON.stringify(saved)) this.#scope.state.set(STATE_KEY, merged);
  }

  #saved(): ShellState {
    return shellState.parse(this.#scope.state.get(STATE_KEY) ?? { env: {} });
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#secretEnv.clear();
    return Promise.resolve();
  }
}
