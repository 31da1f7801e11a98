import { parseArguments } from "../arguments.ts";
import { parseJson } from "../json.ts";
import type { Scope } from "../scope.ts";
import type { Store } from "../store/store.ts";
import { ToolError } from "../tool_error.ts";
import { Run, type RunServices } from "./run.ts";
import { RunLog } from "./run_log.ts";
import type { OutputListener } from "./run_output.ts";
import { checkLimits, refusal, type RunResult, scriptRequest } from "./script.ts";

export interface ExecuteContext {
  scope: Scope;
  signal?: AbortSignal;
  onOutput?: OutputListener;
}

/** Takes in scripts and direct calls, gives each its journal, and winds them all up when it closes. */
export class Runner implements AsyncDisposable {
  readonly #services: RunServices;
  readonly #store: Store;
  /** Work in progress, and how to stop it. */
  readonly #active = new Map<Promise<unknown>, () => void>();
  #closed = false;

  constructor(services: RunServices, store: Store) {
    this.#services = services;
    this.#store = store;
  }

  /** Runs `execute_code`'s arguments. A script that fails, or is turned away, is a result. */
  async execute(request: unknown, { scope, signal, onOutput }: ExecuteContext): Promise<RunResult> {
    this.#checkOpen();

    let run: Run, log: RunLog;
    try {
      const script = parseArguments({ name: "execute_code", input: scriptRequest }, request);
      checkLimits(script);
      this.#services.sandboxes.poolFor(script.language).checkRoom();

      const seed = crypto.getRandomValues(new Uint8Array(16)).toHex();
      log = new RunLog(this.#store, "script", { ...script, seed });
      run = new Run(this.#services, { script, seed, scope, log, onOutput });
    } catch (error) {
      return refusal(ToolError.from(error));
    }

    return await this.#track(signal, () => run.interrupt(), async () => {
      const result = await run.execute();
      log.finish(result.status, result);
      return result;
    });
  }

  /** One call that comes from no script. Rejects with a `ToolError`. */
  async callTool(tool: string, args: unknown, { scope, signal }: ExecuteContext): Promise<unknown> {
    this.#checkOpen();

    const log = new RunLog(this.#store, "call", { tool });
    const stop = new AbortController();
    const call = { id: 1, tool, args, fromScript: false, scope, log, signal: stop.signal };

    return await this.#track(signal, () => stop.abort(new Error("The call was cancelled.")), async () => {
      let status = "error";
      try {
        const result = await this.#services.dispatcher.dispatch(call);
        status = "success";
        return parseJson(result);
      } finally {
        log.finish(status);
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed = true;
    for (const stop of this.#active.values()) stop();
    await Promise.allSettled(this.#active.keys());
  }

  async #track<Result>(
    signal: AbortSignal | undefined,
    stop: () => void,
    work: () => Promise<Result>,
  ): Promise<Result> {
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);

    const working = work();
    this.#active.set(working, stop);
    try {
      return await working;
    } finally {
      this.#active.delete(working);
      signal?.removeEventListener("abort", stop);
    }
  }

  #checkOpen(): void {
    if (this.#closed) throw new Error("This runtime is closed. Create another with createRuntime().");
  }
}
