import type { TerminalBackend } from "../../../backends/machine/shell/terminal_backend.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import { type ProcessFolder, randomId, RequestError } from "./process_folder.ts";

/** Long enough to stop processes on a busy machine, without letting a lost machine block the host for ever. */
const TIMEOUT_MS = 60_000;

const SHARED_GROUP = "shared";

/** The key of a scope's second watchdog, for its processes outside the sandbox. */
const UNCONFINED = {};

/** The processes that shell/watchdog.sh started, and the host's guard on the sentinel. */
interface Watcher {
  variables: { watchdog: string; watcher: string; sentinel: string };
  guard: Disposable;
}

/** Stops the processes that were started under it when it is disposed of, or when the host dies. */
export class ProcessWatchdog implements AsyncDisposable {
  readonly group: string;

  readonly #folder: ProcessFolder;
  readonly #starts = new Set<Promise<unknown>>();
  #watcher?: Promise<Watcher>;
  #isClosed = false;

  constructor(folder: ProcessFolder, group: string) {
    this.#folder = folder;
    this.group = group;
  }

  /** The watchdog of a scope's own processes. It starts nothing until the first of them starts. */
  static of(scope: Scope, folder: ProcessFolder): ProcessWatchdog {
    return scope.resource(
      folder.isUnconfined ? UNCONFINED : ProcessWatchdog,
      () => new ProcessWatchdog(folder, randomId("own")),
    );
  }

  /** Calls `start` with the variables that attach a process to this watchdog. Retries once if the watcher was lost. */
  async attach<Result>(start: (variables: Watcher["variables"]) => Promise<Result>): Promise<Result> {
    const started = this.#attempt(start).catch((error) => {
      if (isWatchdogLost(error)) return this.#attempt(start);
      throw error;
    });

    this.#starts.add(started);
    return await started.finally(() => this.#starts.delete(started));
  }

  async #attempt<Result>(start: (variables: Watcher["variables"]) => Promise<Result>): Promise<Result> {
    if (this.#isClosed) throw new ToolError("unavailable", "No process can be started: its owner is closing.");

    const pending = this.#watcher ??= this.#startWatcher();
    let watcher: Watcher | undefined;

    try {
      watcher = await pending;
      return await start(watcher.variables);
    } catch (error) {
      // The watcher is lost when the machine restarts or the connection drops. The next attempt starts a new one.
      if (this.#watcher === pending && (!watcher || isWatchdogLost(error))) {
        this.#watcher = undefined;
        watcher?.guard[Symbol.dispose]();
      }
      throw error;
    }
  }

  async #startWatcher(): Promise<Watcher> {
    // "tether" is the watchdog's name in records and process lists.
    const watchdog = randomId("tether");
    using held = new DisposableStack();
    let variables = { watchdog, watcher: "", sentinel: "" };

    // Parallel starts share the watcher, so no single caller's signal may cancel it.
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    await this.#folder.handshake(
      "watchdog",
      { watchdog, group: this.group },
      signal,
      async ([watcher = "", sentinel = ""]) => {
        variables = { watchdog, watcher, sentinel };
        held.use(await this.#folder.terminal.guard(Number(sentinel)));
        return "guarded";
      },
    );
    return { variables, guard: held.move() };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#starts);

    const watcher = await this.#watcher;
    this.#watcher = undefined;
    if (!watcher) return;

    try {
      await this.#folder.request(
        "release",
        { ...watcher.variables, group: this.group },
        AbortSignal.timeout(TIMEOUT_MS),
      );
      watcher.guard[Symbol.dispose]();
    } catch {
      // The machine is unreachable. The guard stays, and stops the processes when the host disconnects.
    }
  }
}

function isWatchdogLost(error: unknown): boolean {
  return error instanceof RequestError && error.reason === "watchdog_lost";
}

/** The watchdogs of one runtime. */
export class Watchdogs {
  readonly #closing: AsyncDisposableStack;
  /** For processes that last as long as the runtime, by machine and by the folder's key. */
  readonly #shared = new Map<TerminalBackend, Map<string, ProcessWatchdog>>();

  constructor(closing: AsyncDisposableStack) {
    this.#closing = closing;
  }

  /** The watchdog for a scope's new processes. There is none if they are to outlive the runtime. */
  watchdogFor(scope: Scope, folder: ProcessFolder): ProcessWatchdog | undefined {
    const { keepsProcesses } = scope.principal;

    if (keepsProcesses === "always") return undefined;
    if (keepsProcesses === undefined) {
      scope.hasProcesses = true;
      return ProcessWatchdog.of(scope, folder);
    }

    return this.#shared
      .getOrInsertComputed(folder.terminal, () => new Map())
      .getOrInsertComputed(
        `${folder.key} ${folder.isUnconfined}`,
        () => this.#closing.use(new ProcessWatchdog(folder, SHARED_GROUP)),
      );
  }
}

/** The groups that a scope can see, in lookup order. Its new processes join the first. Names are unique in a group. */
export function groupsOf(scope: Scope, folder: ProcessFolder): [string, ...string[]] {
  if (scope.principal.keepsProcesses !== undefined) return [SHARED_GROUP];
  return [ProcessWatchdog.of(scope, folder).group, SHARED_GROUP];
}
