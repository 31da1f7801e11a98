import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import type { ProcessFolder } from "./process_folder.ts";
import { randomId } from "./random_id.ts";
import { Refusal } from "./refusal.ts";

/** Long enough to stop processes on a busy machine, but a machine that is gone must not hold up the host for ever. */
const TIMEOUT_MS = 60_000;

/** What shell/tether.sh made. */
interface Line {
  variables: { tether: string; watcher: string; bait: string };
  guard: Disposable;
}

/** Ends the processes that were started on it when it is disposed of, or when the host dies. */
export class ProcessWatchdog implements AsyncDisposable {
  readonly #folder: ProcessFolder;
  readonly #group: string;
  readonly #starts = new Set<Promise<unknown>>();
  #line?: Promise<Line>;
  #isClosed = false;

  constructor(folder: ProcessFolder, group: string) {
    this.#folder = folder;
    this.#group = group;
  }

  /** The tether of a scope's own processes. */
  static of(scope: Scope, folder: ProcessFolder, group: string): ProcessWatchdog {
    return scope.resource(ProcessWatchdog, () => new ProcessWatchdog(folder, group));
  }

  /** Calls `start` with the variables that tie a process to it. */
  async hold<Result>(start: (variables: Line["variables"]) => Promise<Result>): Promise<Result> {
    const started = this.#attempt(start).catch((error) => {
      if (isUntethered(error)) return this.#attempt(start);
      throw error;
    });

    this.#starts.add(started);
    return await started.finally(() => this.#starts.delete(started));
  }

  async #attempt<Result>(start: (variables: Line["variables"]) => Promise<Result>): Promise<Result> {
    if (this.#isClosed) throw new ToolError("unavailable", "No process can be started: its owner is closing.");

    const pending = this.#line ??= this.#cast();
    let line: Line | undefined;

    try {
      line = await pending;
      return await start(line.variables);
    } catch (error) {
      // A line breaks when the machine is restarted, or the connection lost.
      if (this.#line === pending && (!line || isUntethered(error))) {
        this.#line = undefined;
        line?.guard[Symbol.dispose]();
      }
      throw error;
    }
  }

  async #cast(): Promise<Line> {
    const tether = randomId("tether");
    using held = new DisposableStack();
    let variables = { tether, watcher: "", bait: "" };

    // Parallel starts share this, so it takes no one caller's signal.
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    await this.#folder.converse("tether", { tether, group: this.#group }, signal, async ([watcher = "", bait = ""]) => {
      variables = { tether, watcher, bait };
      held.use(await this.#folder.terminal.guard(Number(bait)));
      return "guarded";
    });
    return { variables, guard: held.move() };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#starts);

    const line = await this.#line;
    this.#line = undefined;
    if (!line) return;

    try {
      await this.#folder.ask("release", { ...line.variables, group: this.#group }, AbortSignal.timeout(TIMEOUT_MS));
      line.guard[Symbol.dispose]();
    } catch {
      // The machine is out of reach. The guard stays, and ends the processes when the host lets go of it.
    }
  }
}

function isUntethered(error: unknown): boolean {
  return error instanceof Refusal && error.word === "untethered";
}
