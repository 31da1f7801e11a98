import pLimit, { type LimitFunction } from "p-limit";
import { untilAborted } from "../../lib/async.ts";
import { ToolError } from "../../lib/errors.ts";
import { QueueFullError } from "../../sandbox/scheduler.ts";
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
  readonly #turns: LimitFunction;
  #pending = 0;

  constructor(engine: NativeEngine, config: CodeExecutionConfig, maxQueue: number) {
    this.#engine = engine;
    this.#config = config;
    this.#maxQueue = maxQueue;
    this.#turns = pLimit(config.max_native_runs);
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

  checkRoom(): void {
    if (this.#pending < this.#config.max_native_runs + this.#maxQueue) return;
    throw new QueueFullError("limit_exceeded", "Too many native runs are waiting. Try again shortly.");
  }

  async run(job: NativeJob, { prepare, onBegin, ...run }: Steps): Promise<ScriptOutcome> {
    const { scope, signal } = run;
    const over = Promise.withResolvers<void>();
    this.#pending++;

    try {
      await prepare();
      await untilAborted(this.#slotUntil(over.promise), signal);
      await scope.machine.remote?.reach(signal);
      signal.throwIfAborted();

      using _inProgress = onBegin();
      return await this.#engine.run(job, { ...run, python: this.#config.native_python });
    } finally {
      this.#pending--;
      over.resolve();
    }
  }

  /** Resolves when a slot is free. The slot is held until `over` resolves. */
  #slotUntil(over: Promise<void>): Promise<void> {
    return new Promise((begin) => {
      this.#turns(() => {
        begin();
        return over;
      });
    });
  }
}
