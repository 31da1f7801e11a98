import type { Dispatcher } from "../dispatch.ts";
import { stringifyJson } from "../json.ts";
import type { OutputStream, Reply, ScriptHost } from "../sandbox/exchange.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Sandboxes } from "../sandbox/sandboxes.ts";
import type { Scope } from "../scope.ts";
import { messageOf, ToolError } from "../tool_error.ts";
import type { Bridge } from "./bridge.ts";
import type { CodeExecutionConfig } from "./config.ts";
import { Deadline } from "./deadline.ts";
import type { RunLog } from "./run_log.ts";
import { type OutputListener, RunOutput } from "./run_output.ts";
import { type Ending, endingOf, resultOf, type RunResult, type ScriptRequest } from "./script.ts";

const INTERRUPTED: Ending = {
  status: "interrupted",
  result: null,
  error: "The run was interrupted.",
  error_code: null,
};

export interface RunServices {
  config: CodeExecutionConfig;
  sandboxes: Sandboxes;
  bridge: Bridge;
  dispatcher: Dispatcher;
}

export interface RunOptions {
  script: ScriptRequest;
  seed: string;
  scope: Scope;
  log: RunLog;
  onOutput?: OutputListener;
}

/** One script, from the queue to its result. */
export class Run implements ScriptHost {
  readonly #services: RunServices;
  readonly #options: RunOptions;
  readonly #output: Record<OutputStream, RunOutput>;
  readonly #deadline: Deadline;
  /** Aborted with the run's `Ending`. */
  readonly #stop = new AbortController();
  readonly #inFlight = new Set<Promise<Reply>>();
  #callsMade = 0;

  constructor(services: RunServices, options: RunOptions) {
    this.#services = services;
    this.#options = options;

    const { max_output_bytes, timeout } = services.config;
    this.#output = {
      stdout: new RunOutput("stdout", max_output_bytes, options.onOutput),
      stderr: new RunOutput("stderr", max_output_bytes, options.onOutput),
    };

    const seconds = options.script.timeout ?? timeout;
    const overdue = `The script was stopped at its time limit of ${seconds} s. Do less in one run, or raise timeout.`;
    this.#deadline = new Deadline(seconds * 1000, () => this.#stop.abort(endingOf(new ToolError("timeout", overdue))));
  }

  /** However the script ends, that is a result. */
  async execute(): Promise<RunResult> {
    const began = performance.now();
    const ending = await this.#reachEnd();
    await Promise.all(this.#inFlight);

    const { stdout, stderr } = this.#output;
    stdout.end();
    stderr.end();

    return resultOf(this.#options.log.id, ending, {
      output: stdout.kept.text(),
      stderr: stderr.kept.text(),
      truncated: stdout.kept.truncated || stderr.kept.truncated,
      tool_calls_made: this.#callsMade,
      duration_seconds: Math.round((performance.now() - began) * 1000) / 1e6,
    });
  }

  interrupt(): void {
    this.#stop.abort(INTERRUPTED);
  }

  print(stream: OutputStream, bytes: Uint8Array): void {
    try {
      this.#output[stream].write(bytes);
    } catch (error) {
      this.#stop.abort(endingOf(new ToolError("failed", `The output could not be passed on: ${messageOf(error)}`)));
    }
  }

  async call(id: number, request: string, signal: AbortSignal): Promise<Reply> {
    const reply = this.#services.bridge(request, { callTool: (tool, args) => this.#callTool(id, tool, args, signal) });

    this.#inFlight.add(reply);
    return await reply.finally(() => this.#inFlight.delete(reply));
  }

  async #reachEnd(): Promise<Ending> {
    const { signal } = this.#stop;
    const pool = this.#services.sandboxes.poolFor(this.#options.script.language);

    try {
      return await pool.use(signal, (sandbox) => this.#runIn(sandbox));
    } catch (error) {
      return signal.aborted ? signal.reason as Ending : endingOf(ToolError.from(error));
    }
  }

  async #runIn(sandbox: Sandbox): Promise<Ending> {
    const { script: { language, code, inputs = {} }, seed } = this.#options;
    const { sandboxes: { memoryBytes }, config: { max_parallel_calls: maxParallelCalls } } = this.#services;
    const job = { language, code, inputs: stringifyJson(inputs), seed, memoryBytes, maxParallelCalls };

    using _clock = this.#deadline.run();

    const outcome = await sandbox.run(job, this, this.#stop.signal);
    return { status: outcome.error === null ? "success" : "error", ...outcome };
  }

  #callTool(id: number, tool: string, args: unknown, signal: AbortSignal): Promise<string> {
    const { config: { max_tool_calls: limit }, dispatcher } = this.#services;
    const { scope, log } = this.#options;

    if (limit > 0 && this.#callsMade >= limit) {
      const wayOut = "Split the work over several runs, or raise code_execution.max_tool_calls.";
      throw new ToolError("limit_exceeded", `This run has made its ${limit} tool calls. ${wayOut}`);
    }

    this.#callsMade++;
    const onWait = () => this.#deadline.pause();
    return dispatcher.dispatch({ id, tool, args, fromScript: true, scope, log, signal, onWait });
  }
}
