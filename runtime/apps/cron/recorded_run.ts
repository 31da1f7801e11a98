import { callJson } from "../../dispatch.ts";
import type { RunLog } from "../../journal/run_log.ts";
import type { Kernel } from "../../kernel.ts";
import { ToolError } from "../../lib/errors.ts";
import { parseJson, stringifyJson } from "../../lib/json.ts";
import { INTERRUPTED, outcomeOf, resultOf, type RunOutcome, type RunResult } from "../../runs/script.ts";
import { listOf, type Scope } from "../../tool/scope.ts";
import type { Occasion } from "./context.ts";

const SUCCESS: RunOutcome = { status: "success", result: null, error: null, error_code: null };

/** Gives work that is not a sandbox's script a run in the journal, where it can be listed, shown and cancelled. */
export async function recordRun(
  kernel: Kernel,
  { job, worker, signal, onStart }: Occasion,
  { language, code }: { language: string; code: string },
  work: (run: RecordedRun) => Promise<void>,
): Promise<RunResult> {
  const { owner, workspace, machine, enabled } = worker.principal;

  // The journal neither resumes nor replays a run in a session, and this one must never be taken for source code.
  const script = { code, language, session: `job ${job.id}` };
  const request = { script, workspace, home: machine.home, toolsets: listOf(enabled), suspends: false };
  const title = kernel.secrets.mask(job.name);
  const { journal } = kernel;
  const log = await journal.whenUnlocked(() => journal.open({ kind: "script", owner, title, language, request }));

  const cancel = new AbortController();
  if (signal.aborted) cancel.abort();

  const done = new RecordedRun(kernel, log, cancel.signal).complete((run) => {
    onStart(log.id);
    return work(run);
  });
  return await kernel.runner.active.track(log.id, { done, stop: () => cancel.abort() }, signal);
}

export class RecordedRun {
  readonly signal: AbortSignal;
  readonly #kernel: Kernel;
  readonly #log: RunLog;
  readonly #began = performance.now();
  #calls = 0;
  #output = "";

  constructor(kernel: Kernel, log: RunLog, signal: AbortSignal) {
    this.signal = signal;
    this.#kernel = kernel;
    this.#log = log;

    log.getProgress = () => {
      const seconds = Math.round(performance.now() - this.#began) / 1000;
      return { status: "running", toolCalls: this.#calls, seconds, progress: {} };
    };
  }

  async call<Result>(scope: Scope, tool: string, args: unknown): Promise<Result> {
    const call = { id: ++this.#calls, tool, args, fromScript: false, scope, log: this.#log, signal: this.signal };
    return parseJson(await this.#kernel.dispatcher.dispatch(call)) as Result;
  }

  /** Shows a call that is dispatched elsewhere, as a model's are. The result is told how it ended. */
  note(tool: string, args: unknown): (result: unknown) => void {
    const id = ++this.#calls;

    this.#log.append("call", id, callJson(tool, args));
    return (result) => {
      if (result instanceof ToolError) {
        this.#log.append("failure", id, stringifyJson({ code: result.code, message: result.message }));
      } else this.#log.append("result", id, stringifyJson(result));
    };
  }

  print(text: string): void {
    this.#output += text;
    if (text) this.#log.append("output", 0, stringifyJson({ stream: "stdout", text }));
  }

  async complete(work: (run: RecordedRun) => Promise<void>): Promise<RunResult> {
    const ending = await Promise.try(work, this).then(
      () => SUCCESS,
      (error) => this.signal.aborted ? INTERRUPTED : outcomeOf(ToolError.from(error)),
    );

    const { toolCalls: tool_calls_made, seconds: duration_seconds } = this.#log.getProgress();
    const result = resultOf(this.#log.id, ending, { output: this.#output, tool_calls_made, duration_seconds });
    this.#log.append("end", 0, stringifyJson(result));
    await this.#log.close(result.status);

    for (const observe of this.#kernel.runner.observers) observe(result);
    return result;
  }
}
