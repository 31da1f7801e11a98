import pLimit from "p-limit";
import type { Kernel } from "../../kernel.ts";
import { messageOf, ToolError } from "../../lib/errors.ts";
import { isRecord, stringifyJson } from "../../lib/json.ts";
import type { Secrets } from "../../lib/secrets.ts";
import type { Tracer } from "../../lib/tracer.ts";
import type { Runner } from "../../runs/runner.ts";
import type { Registry } from "../../tool/registry.ts";
import type { Scope } from "../../tool/scope.ts";
import { type AuxiliaryConfig, choiceOf } from "./auxiliary.ts";
import { SummaryError } from "./compactor.ts";
import type { AgentConfig, CompressionConfig } from "./config.ts";
import { Context } from "./context.ts";
import { argumentsOf, type Message, splitReasoning, type ToolCall, type ToolMessage } from "./message.ts";
import { ContentFilterError, ContextOverflowError, type Model, modelFor, type OpenModel, type Reply } from "./model.ts";
import { ModelSession } from "./model_session.ts";
import { type ReadDisplays, ResultImages } from "./result_images.ts";
import { SavedOutputs } from "./saved_outputs.ts";
import { CALL_TOOL, SchemaSelector } from "./schema_selector.ts";
import { type CallContext, ShownResults } from "./shown_results.ts";
import type { CallTool, CompactionOutcome, Outcome, Task } from "./task.ts";
import { addTokens } from "./tokens.ts";

export type { AgentEvent, CompactionOutcome, Outcome } from "./task.ts";

/** A model that makes only invalid calls for this many turns in a row is not going to recover. */
const MAX_INVALID_TURNS = 3;
export const MAX_PARALLEL_CALLS = 16;

const INTERRUPTED = "It was interrupted.";

interface Config {
  agent: AgentConfig;
  compression: CompressionConfig;
  auxiliary?: AuxiliaryConfig;
}

type Usage = Pick<Outcome, "api_calls" | "tokens">;
type ExitStatus = Pick<Outcome, "exit_reason" | "error">;

/** The loop between a model and the tools. Chats, child agents, jobs and the rows of a batch all use it. */
export class Agent {
  readonly schemas: SchemaSelector;
  readonly readDisplays: ReadDisplays;
  readonly outputs: SavedOutputs;
  readonly results: ShownResults;
  readonly #images: ResultImages;
  readonly #runner: Runner;
  readonly #registry: Registry;
  readonly #secrets: Secrets;
  readonly #tracer?: Tracer;
  readonly #compression: CompressionConfig;
  readonly #summaryModel?: (scope: Scope) => Model;
  readonly #callTool: CallTool = (tool, args, scope, signal) => this.#runner.callTool(tool, args, scope, signal);

  constructor(
    { runner, registry, secrets, journal, viewer, tracer }: Kernel,
    { agent: config, compression, auxiliary }: Config,
    { home, openModel }: { home: string; openModel: OpenModel },
  ) {
    this.schemas = new SchemaSelector(registry, config.max_tools);
    this.readDisplays = (id, owner) => {
      const run = journal.index.find(id);
      return run?.owner === owner ? viewer.displays(run) : [];
    };
    this.outputs = new SavedOutputs(home);
    this.results = new ShownResults(secrets, this.outputs, config.max_result_bytes);
    this.#images = new ResultImages(this.readDisplays);
    this.#runner = runner;
    this.#registry = registry;
    this.#secrets = secrets;
    this.#tracer = tracer;
    this.#compression = compression;

    const choice = choiceOf(auxiliary?.compression);
    this.#summaryModel = choice && ((scope) => modelFor(scope, openModel, choice));
  }

  /** Continues until the model answers without a call. A failure or an interruption is an outcome too. */
  run(task: Task): Promise<Outcome> {
    const converse = () => this.#runner.active.run((signal) => this.#converse(task, signal), task.signal);
    if (!this.#tracer) return converse();

    const attributes = { "gen_ai.operation.name": "invoke_agent", "gen_ai.request.model": task.model.name };
    return this.#tracer.inSpan({ name: "invoke_agent", attributes }, async (span) => {
      const outcome = await converse();
      span.set({ "talaria.agent.exit_reason": outcome.exit_reason });
      if (outcome.error !== null && outcome.exit_reason !== "interrupted") span.fail(outcome.exit_reason);
      return outcome;
    });
  }

  /** Summarises the conversation now. A failure or an interruption is an outcome too. */
  compact(task: Task, focus?: string): Promise<CompactionOutcome> {
    return this.#runner.active.run(async (signal) => {
      const usage = { api_calls: 0, tokens: { input: 0, output: 0 } };

      try {
        await this.#registry.sources.discover(task.scope.enabled, signal);
        return {
          compacted: await this.#session(task, task.history, usage, signal).compact(focus),
          error: null,
          ...usage,
        };
      } catch (error) {
        if (!signal.aborted && !(error instanceof SummaryError)) throw error;
        return {
          compacted: false,
          error: signal.aborted ? INTERRUPTED : this.#secrets.mask(messageOf(error)),
          ...usage,
        };
      }
    }, task.signal);
  }

  /** How many bytes the model's context has for each result of the last reply in the task's history. */
  roomFor(task: Task, signal: AbortSignal): CallContext["room"] {
    const calls = task.history.findLast((message) => message.role === "assistant")?.tool_calls.length ?? 1;
    return () =>
      this.#session(task, task.history, { api_calls: 0, tokens: { input: 0, output: 0 } }, signal).resultBytes(calls);
  }

  /** Makes one of a model's calls. A failure is a result too. */
  answer(
    call: ToolCall,
    scope: Scope,
    signal?: AbortSignal,
    callTool = this.#callTool,
    room?: CallContext["room"],
  ): Promise<ToolMessage> {
    return this.resultOf(call, async () => {
      const args = argumentsOf(call);
      if (args instanceof ToolError) throw args;
      if (call.name !== CALL_TOOL.name || scope.enabled.tools.has(call.name)) {
        return await callTool(call.name, args, scope, signal);
      }

      const { name, arguments: given = {} } = args;
      const inner = isRecord(given)
        ? given
        : argumentsOf({ ...call, arguments: typeof given === "string" ? given : stringifyJson(given) });
      if (inner instanceof ToolError) throw inner;
      return await callTool(String(name ?? ""), inner, scope, signal);
    }, { scope, signal, room });
  }

  /** The message that answers a call, with the result of `work`. */
  async resultOf(call: ToolCall, work: () => Promise<unknown>, how: CallContext): Promise<ToolMessage> {
    const { images, ...shown } = await this.results.of(call.name, work, { ...how, arguments: call.arguments });
    const message: ToolMessage = { role: "tool", tool_call_id: call.id, name: call.name, ...shown };

    if (images.length > 0) this.#images.keep(message, images);
    return message;
  }

  #session(task: Task, history: readonly Message[], usage: Usage, signal: AbortSignal): ModelSession {
    return new ModelSession({
      ...task,
      context: task.context ?? new Context(),
      history,
      schemas: this.schemas,
      images: this.#images,
      results: this.results,
      config: this.#compression,
      summaryModel: this.#summaryModel,
      compacts: task.compacts ?? this.#compression.enabled,
      signal,
      onEvent: (event) => task.onEvent?.("text" in event ? event : this.#secrets.mask(event)),
      onUsage(tokens) {
        usage.api_calls++;
        usage.tokens = addTokens(usage.tokens, tokens);
      },
    });
  }

  async #converse(task: Task, signal: AbortSignal): Promise<Outcome> {
    const tally = { answer: "", messages: [], api_calls: 0, tokens: { input: 0, output: 0 } };

    try {
      return { ...await this.#takeTurns(task, tally, signal), ...tally };
    } catch (error) {
      if (signal.aborted) return { exit_reason: "interrupted", error: INTERRUPTED, ...tally };
      return { exit_reason: exitReasonOf(error), error: this.#secrets.mask(messageOf(error)), ...tally };
    }
  }

  async #takeTurns(task: Task, tally: Omit<Outcome, keyof ExitStatus>, signal: AbortSignal): Promise<ExitStatus> {
    const { scope, maxTurns, context = new Context() } = task;
    await this.#registry.sources.discover(scope.enabled, signal);

    const history = [...task.history];
    const session = this.#session({ ...task, context }, history, tally, signal);
    const add = async (message: Message) => {
      history.push(message);
      tally.messages.push(message);
      await task.keep?.(message);
      task.onEvent?.({ type: "message", message });
    };

    for (let turns = 0, invalidTurns = 0; invalidTurns < MAX_INVALID_TURNS; turns++) {
      if (turns >= maxTurns) {
        return { exit_reason: "max_turns", error: `The model had no answer after its ${maxTurns} turns.` };
      }

      const { revision } = context.state;
      const reply = await session.reply();
      const { message, message: { tool_calls: calls } } = reply;
      if (task.asSampled && context.state.revision !== revision) {
        (tally.compactions ??= []).push({ replaced: history.length, sent: context.view(history).messages });
      }
      tally.answer = splitReasoning(message).text;

      if (reply.finish === "filtered") {
        return { exit_reason: "content_filter", error: "The provider withheld the model's answer." };
      }
      if (task.asSampled) (tally.sampled ??= []).push(reply.sampled ?? {});
      if (task.asSampled || calls.length > 0 || tally.answer !== "") await add(message);
      if (calls.length === 0) return exitStatusOf(reply, tally.answer);

      const room = () => session.resultBytes(calls.length);
      for await (const result of this.#resultsOf(calls, task, signal, room)) await add(result);
      signal.throwIfAborted();

      const isKnown = (name: string) =>
        scope.enabled.tools.has(name) || context.prompt!.tools.some((tool) => tool.name === name);
      const isInvalid = (call: ToolCall) => !isKnown(call.name) || argumentsOf(call) instanceof ToolError;
      invalidTurns = calls.every(isInvalid) ? invalidTurns + 1 : 0;
    }
    return {
      exit_reason: "invalid_calls",
      error: `The model made no valid call in ${MAX_INVALID_TURNS} turns on end.`,
    };
  }

  /** Yields each result in order as soon as it can, so that a crash during a slow call loses no earlier result. */
  async *#resultsOf(
    calls: ToolCall[],
    { scope, callTool, makeCall }: Task,
    signal: AbortSignal,
    room: CallContext["room"],
  ): AsyncGenerator<ToolMessage> {
    if (makeCall) {
      for (const call of calls) {
        const result = await makeCall(call, { signal, room });
        signal.throwIfAborted();
        yield result;
      }
      return;
    }

    const limit = pLimit(MAX_PARALLEL_CALLS);
    const results = calls.map((call) => limit(() => this.answer(call, scope, signal, callTool, room)));
    const ended = Promise.allSettled(results);

    try {
      yield* results;
    } finally {
      await ended;
    }
  }
}

function exitStatusOf({ finish }: Reply, answer: string): ExitStatus {
  if (finish === "length") {
    const error = "The model reached its limit on tokens before it had answered. Raise max_tokens.";
    return { exit_reason: "max_tokens", error };
  }
  return answer === ""
    ? { exit_reason: "empty_answer", error: "The model's answer was empty." }
    : { exit_reason: "completed", error: null };
}

function exitReasonOf(error: unknown): Outcome["exit_reason"] {
  if (error instanceof ContextOverflowError) return "context_overflow";
  return error instanceof ContentFilterError ? "content_filter" : "error";
}
