import { ToolError } from "../../lib/errors.ts";
import { Tally } from "../../lib/tally.ts";
import { QueueFullError, Scheduler } from "../../sandbox/scheduler.ts";
import type { ScriptOutcome } from "../../sandbox/run_channel.ts";
import type { EnabledTools } from "../../tool/scope.ts";
import type { CodeExecutionConfig } from "../config.ts";
import { unfence } from "../language.ts";
import type { ScriptRequest } from "../script.ts";
import type { NativeEngine, NativeJob, NativeRun } from "./native_engine.ts";

interface Steps extends Omit<NativeRun, "python"> {
  /** Awaited before the run waits for a slot. It throws if the script must not start. */
  prepare(): Promise<void>;
  /** Called when the waiting is over. The result is disposed of when the script has ended. */
  onBegin(): Disposable;
}

/** Decides who may use the native engine, and limits how many runs use it at once. */
export class NativeRuns {
  readonly #engine: NativeEngine;
  readonly #config: CodeExecutionConfig;
  readonly #maxQueue: number;
  readonly #turns = new Scheduler({ maxComputing: Infinity, maxQueue: Infinity, hasRoom: () => true });
  readonly #pending = new Tally();

  constructor(engine: NativeEngine, config: CodeExecutionConfig, maxQueue: number) {
    this.#engine = engine;
    this.#config = config;
    this.#maxQueue = maxQueue;
  }

  /** Throws for a request that no approval could make possible. */
  check({ code, language }: ScriptRequest, enabled: EnabledTools): void {
    const reason = this.whyNotEnabled(enabled);
    if (reason) throw new ToolError("not_enabled", `The native engine is not enabled: ${reason}. Use the wasm engine.`);

    const unavailable = enabled.tools.get(this.#engine.tool)?.unavailable;
    if (unavailable !== undefined) throw new ToolError("unavailable", unavailable);

    if (unfence(code, language).language !== "python") {
      throw new ToolError("invalid_arguments", "engine: The native engine runs only Python. Leave engine out.");
    }
  }

  whyNotEnabled({ safe, tools }: EnabledTools): string | undefined {
    const { tool } = this.#engine;

    if (safe) return "it executes programs, which safe rules out";
    return tools.has(tool)
      ? undefined
      : `it has the powers of the ${tool} tool, which is not among the toolsets in use`;
  }

  checkRoom(owner: string): void {
    if (this.#pending.of(owner) < this.#config.max_native_runs + this.#maxQueue) return;
    throw new QueueFullError("limit_exceeded", "Too many native runs are waiting. Try again shortly.");
  }

  async run(job: NativeJob, { prepare, onBegin, ...run }: Steps): Promise<ScriptOutcome> {
    const { scope, signal } = run;
    const { owner } = scope.principal;
    using _pending = this.#pending.add(owner);

    await prepare();
    using _slot = await this.#turns.admit({ owner, group: "", maxRuns: this.#config.max_native_runs }, signal);
    await scope.machine.remote?.reach(signal);
    signal.throwIfAborted();

    using _inProgress = onBegin();
    return await this.#engine.run(job, { ...run, python: this.#config.native_python });
  }
}
