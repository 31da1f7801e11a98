import { StoreError } from "../../journal/store/store_error.ts";
import type { Kernel } from "../../kernel.ts";
import { messageOf } from "../../lib/errors.ts";
import { abridge, parseJson, stringifyField, stringifyJson } from "../../lib/json.ts";
import { keepSpelling } from "../../lib/json_spelling.ts";
import type { RunResult } from "../../runs/script.ts";
import type { PromptHandler } from "../../tool/prompt.ts";
import { type Principal, Scope } from "../../tool/scope.ts";
import type { Agent, Outcome } from "../agent/agent.ts";
import type { AssistantMessage, Message } from "../agent/message.ts";
import type { Model } from "../agent/model.ts";
import { basePrompt } from "../agent/system_prompt.ts";
import { type Score, type Sources, trajectoryOf, UNSCORED } from "./build_trajectory.ts";
import type { Job } from "./job.ts";
import type { RowTools } from "./row_tools.ts";
import { type MachineProvider, type RowWorkspaces, writeRowFiles } from "./row_workspaces.ts";
import type { Trajectory } from "./trajectory.ts";

const NO_MODEL_CALLS = { answer: "", api_calls: 0, tokens: { input: 0, output: 0 } };

interface Deps {
  kernel: Kernel;
  agent: Agent;
  tools: RowTools;
  workspaces: RowWorkspaces;
  machines: MachineProvider;
  principal: Principal;
  onPrompt: PromptHandler;
}

/** Runs one row and returns its trajectory, for a batch in this process or for a worker. */
export class RowRunner {
  readonly #deps: Deps;
  readonly #sources: Sources;

  constructor(deps: Deps) {
    this.#deps = deps;
    const { agent, kernel: { registry, journal, viewer, secrets } } = deps;
    this.#sources = { agent, registry, journal, viewer, secrets, systemTurns: new WeakMap() };
  }

  /** A row's failure is a trajectory. This rejects only if the row is cancelled, or the runtime closed. */
  run(job: Job, model: Model | undefined, signal: AbortSignal): Promise<Trajectory> {
    return this.#deps.kernel.runner.active.run((signal) => this.#run(job, model, signal), signal);
  }

  /** The trajectory of a row that could not be run at all. */
  failure(job: Job, error: Error): Trajectory {
    const enabled = this.#deps.tools.ofRow(job);
    return trajectoryOf({ job, enabled, model: "", outcome: failed(error), score: UNSCORED }, this.#sources);
  }

  async #run(job: Job, model: Model | undefined, signal: AbortSignal): Promise<Trajectory> {
    const { kernel, tools, machines, principal: caller } = this.#deps;
    const [problem] = job.toolsets.flatMap((name) => kernel.registry.problemWithName(name) ?? []);
    if (problem) return this.failure({ ...job, toolsets: [] }, new Error(problem));

    await tools.discover(job, signal);
    const enabled = tools.ofRow(job);
    let outcome: Outcome | undefined;
    let score = UNSCORED;

    // The calls of its scripts are read from the journal when the row ends.
    using _runs = kernel.journal.keepNewRuns();

    try {
      await using workspace = await this.#deps.workspaces.create();
      const domain = JSON.stringify(["rows", caller.owner, enabled.safe]);
      const { path, root } = workspace;
      await using place = await machines.rowMachine(caller, path, job.row.image, signal);
      await writeRowFiles(place, job.row.files);

      const principal = {
        ...caller,
        workspace: path,
        machine: place.machine,
        batch: { root },
        enabled,
        domain,
        model,
        group: "rows",
      };
      await using scope = new Scope(principal, this.#deps.onPrompt);

      outcome = model ? await this.#converse(job, model, scope, signal) : await this.#perform(job, scope, signal);
      if (!model || outcome.exit_reason !== "error") score = await this.#check(job, outcome, scope, signal);
    } catch (error) {
      outcome = failed(error, outcome);
    }

    signal.throwIfAborted();
    const attempt = { job, enabled, model: model?.name ?? "", outcome, score };

    try {
      return await kernel.journal.whenUnlocked(() => {
        const trajectory = trajectoryOf(attempt, this.#sources);
        // If the store is failing, the row's scripts may have been rejected, or their calls may be missing.
        kernel.journal.checkWritable();
        return trajectory;
      }, signal);
    } catch (error) {
      signal.throwIfAborted();
      // A conversation is saved only with its scripts' calls, which an unreadable store cannot supply.
      const isUnreadable = error instanceof StoreError && (error.fault === "locked" || error.fault === "damaged");
      return trajectoryOf({ ...attempt, outcome: failed(error, isUnreadable ? undefined : outcome) }, this.#sources);
    }
  }

  #converse(job: Job, model: Model, scope: Scope, signal: AbortSignal): Promise<Outcome> {
    const { row, maxTurns, systemPrompt, prefill = [] } = job;

    const system = [basePrompt(scope.enabled), systemPrompt].filter(Boolean).join("\n\n");
    const history: Message[] = [...prefill, { role: "user", content: row.prompt }];
    return this.#deps.agent.run({ model, scope, system, history, maxTurns, signal });
  }

  /** Runs the row's own script in place of a model's turn. */
  async #perform({ row: { code, language } }: Job, scope: Scope, signal: AbortSignal): Promise<Outcome> {
    const call = { id: "call_1", name: "execute_code", arguments: stringifyJson({ code, language }) };
    const turn: AssistantMessage = { role: "assistant", content: "", reasoning: [], tool_calls: [call] };

    // The message holds only what a model would be shown, and the check needs all of the answer.
    let answer = "";
    const { agent, kernel: { runner } } = this.#deps;
    const result = await agent.answer(call, scope, signal, async (tool, args) => {
      const run = await runner.callTool(tool, args, scope, signal);
      answer = answerOf(run as RunResult);
      return run;
    });
    const soFar = { ...NO_MODEL_CALLS, messages: [turn, result], answer };
    if (!result.failed) return { ...soFar, exit_reason: "completed", error: null };

    const { error } = parseJson(result.content, { envelope: 1 }) as Partial<RunResult>;
    return { ...soFar, exit_reason: "error", error: String(error ?? "The script failed.") };
  }

  /** A model's script can control later runs in its process, so checks run in processes of their own. */
  async #check(job: Job, { answer, exit_reason }: Outcome, scope: Scope, signal: AbortSignal): Promise<Score> {
    const { check: code, ...row } = job.row;
    if (code === undefined || signal.aborted) return UNSCORED;

    const { kernel, tools, onPrompt } = this.#deps;
    const domain = JSON.stringify(["checks", scope.principal.owner]);
    const principal = { ...scope.principal, enabled: tools.ofCheck(job), domain, group: "checks" };
    const inputs = { row: keepSpelling(job.row, row), answer, completed: exit_reason === "completed" };
    const { result, error } = await kernel.runner.execute({ code, language: "python", inputs }, {
      principal,
      onPrompt,
      signal,
    });

    const isScore = ["number", "bigint", "boolean"].includes(typeof result) && Number.isFinite(Number(result));
    if (error === null && isScore) return { reward: Number(result), check_error: "" };
    return { reward: null, check_error: error ?? notAScore(result) };
  }
}

/** The answer of a row that is a script: what it printed, or else its result. */
function answerOf(run: RunResult): string {
  const { output, result, result_repr } = run;
  if (output.trim() !== "") return output.trim();
  if (result === null) return result_repr ?? "";
  return typeof result === "string" ? result : stringifyField(run, "result");
}

function notAScore(result: unknown): string {
  const found = result === null
    ? "It gave none: print, assert, an assignment, NaN and infinity do not count, and a Decimal needs float()."
    : `It gave ${stringifyJson(abridge(result, 100))}.`;
  return `The check must end with an expression that is a number, True or False. ${found}`;
}

function failed(error: unknown, soFar?: Outcome): Outcome {
  return { messages: [], ...NO_MODEL_CALLS, ...soFar, exit_reason: "error", error: messageOf(error) };
}
