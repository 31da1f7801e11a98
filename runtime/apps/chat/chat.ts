import { ToolError } from "../../lib/errors.ts";
import { Locks } from "../../lib/locks.ts";
import { APPROVED } from "../../policy/gate.ts";
import { ScopeWithScriptRunner } from "../../runs/script.ts";
import type { MachineFor, MachineInfo } from "../../tool/machine_info.ts";
import type { PromptHandler } from "../../tool/prompt.ts";
import { type Principal, Scope } from "../../tool/scope.ts";
import type { Agent } from "../agent/agent.ts";
import type { AgentConfig } from "../agent/config.ts";
import { Context } from "../agent/context.ts";
import { type Message, splitReasoning, type ToolCall, type ToolMessage } from "../agent/message.ts";
import type { AgentPrincipal, Model, ModelChoice, OpenModel } from "../agent/model.ts";
import { basePrompt, chatSections } from "../agent/system_prompt.ts";
import type { AgentEvent, CompactionOutcome, Outcome, Task } from "../agent/task.ts";
import type { ChatStore } from "./chat_store.ts";
import type { DurableCalls } from "./durable_calls.ts";

/** The backends that the public API names. `backends/machine/backend_names.ts` checks its list against this type. */
export type ChatBackend = "local" | "docker" | "ssh" | "singularity" | "daytona" | "modal";

export interface ChatOptions extends ModelChoice {
  resume?: string;
  /** The most model calls for one message. By default, `agent.max_turns`. */
  maxTurns?: number;
  /** Where its commands run and its files are. By default, `terminal.backend`. */
  backend?: ChatBackend;
  /** Where the chat takes place, as `session_search` shows it. By default, `library`. */
  source?: string;
}

export interface SendOptions {
  /** Aborting it ends the turn as `interrupted`. The chat can go on. */
  signal?: AbortSignal;
  /** Receives the reply as it is written, and each message once it is whole. */
  onEvent?(event: AgentEvent): void;
}

/** A conversation with a model that has the runtime's tools. Disposing of it ends its shells; it stays in the store. */
export interface Chat extends AsyncDisposable {
  readonly id: string;
  readonly model: string;
  /**
   * The provider and base URL that the chat was given. They are stored, so that a resumed chat's history is not sent
   * elsewhere.
   */
  readonly endpoint: Pick<ModelChoice, "provider" | "baseUrl">;
  readonly backend: ChatBackend;
  /** The whole history, including the messages that a summary has replaced for the model. */
  readonly messages: readonly Message[];
  /** Sends a message, and lets the model work until it answers. A model's failure is an outcome. */
  send(text: string, options?: SendOptions): Promise<Outcome>;
  /** Replaces the earlier messages with a summary now. `focus` says what the summary should concentrate on. */
  compact(options?: SendOptions & { focus?: string }): Promise<CompactionOutcome>;
}

export interface ChatDeps {
  agent: Agent;
  chats: ChatStore;
  openModel: OpenModel;
  machineFor: MachineFor;
  config: AgentConfig;
  principal: Principal;
  onPrompt: PromptHandler;
  /** With this, a turn can outlive its process. */
  durable?: DurableCalls;
}

/** Throws a `ConfigError` if there is no model to talk to, and `not_found` if there is no such chat to resume. */
export async function openChat(deps: ChatDeps, options: ChatOptions): Promise<StoredChat> {
  const { chats, openModel, machineFor, config, principal, onPrompt } = deps;
  const { resume, backend, maxTurns = config.max_turns, source = "library", ...choice } = options;

  const id = resume ?? crypto.randomUUID();
  const stored = resume === undefined ? undefined : chats.load(resume, principal.owner);
  const endpoint = choice.provider || choice.baseUrl ? undefined : stored?.endpoint;
  const model = openModel({ ...choice, ...endpoint, model: choice.model ?? stored?.model });

  const machine = backend === undefined ? principal.machine : machineFor(principal.owner, principal.workspace, backend);
  const inChat: AgentPrincipal = { ...principal, machine, model, chat: id };
  const scope = deps.durable
    ? new ScopeWithScriptRunner(inChat, onPrompt, deps.durable.runScript)
    : new Scope(inChat, onPrompt);
  if (scope.enabled.tools.values().some(({ usesMachine, needsMachine }) => usesMachine && !needsMachine)) {
    await machine.remote?.reach(new AbortController().signal);
  }

  // On another machine or workspace, the shell's saved folder would be the wrong place to start.
  for (const [key, value] of stored?.workspace === addressOf(machine) ? stored.state : []) scope.state.set(key, value);

  await deps.agent.outputs.prune(scope.principal);
  const { context = new Context(), messages = [] } = stored ?? {};
  return new StoredChat(deps, { id, source, model, scope, context, maxTurns }, messages);
}

interface ChatState {
  id: string;
  source: string;
  model: Model;
  scope: Scope;
  context: Context;
  maxTurns: number;
}

export class StoredChat implements Chat {
  readonly id: string;
  readonly model: string;
  readonly endpoint: Chat["endpoint"];
  readonly backend: ChatBackend;
  readonly messages: Message[];
  readonly #deps: ChatDeps;
  readonly #state: ChatState;
  readonly #turns = new Locks();

  constructor(deps: ChatDeps, state: ChatState, messages: Message[]) {
    this.id = state.id;
    this.model = state.model.name;
    this.endpoint = { provider: state.model.choice.provider, baseUrl: state.model.choice.baseUrl };
    this.backend = state.scope.machine.backend as ChatBackend;
    this.messages = messages;
    this.#deps = deps;
    this.#state = state;
  }

  async send(text: string, { signal = new AbortController().signal, onEvent }: SendOptions = {}): Promise<Outcome> {
    if (!text.trim()) throw new ToolError("invalid_arguments", "The message is blank. Say what you would like done.");

    return await this.#turns.hold([this], signal, async () => {
      for (const call of unansweredCalls(this.messages)) await this.#keep(unknownOutcomeResult(call));
      await this.#keep({ role: "user", content: text });
      return await this.#deps.agent.run(this.#task(signal, onEvent));
    });
  }

  compact(
    { signal = new AbortController().signal, onEvent, focus }: SendOptions & { focus?: string } = {},
  ): Promise<CompactionOutcome> {
    return this.#turns.hold([this], signal, async () => {
      if (this.messages.length === 0) {
        return { compacted: false, error: null, api_calls: 0, tokens: { input: 0, output: 0 } };
      }

      for (const call of unansweredCalls(this.messages)) await this.#keep(unknownOutcomeResult(call));
      return await this.#deps.agent.compact(this.#task(signal, onEvent), focus);
    });
  }

  /** The index in `messages` that the next user message will have. */
  get nextPosition(): number {
    return this.messages.length + unansweredCalls(this.messages).length;
  }

  /** Continues a durable turn that was interrupted, in this process or in one that has ended. */
  async resumeTurn(
    signal: AbortSignal,
    onEvent?: SendOptions["onEvent"],
  ): Promise<Pick<Outcome, "exit_reason" | "answer" | "error">> {
    const { scope } = this.#state;
    const { agent } = this.#deps;
    const durable = this.#deps.durable!;

    const last = this.messages.at(-1);
    if (last?.role === "assistant" && last.tool_calls.length === 0) {
      return { exit_reason: "completed", answer: splitReasoning(last).text, error: null };
    }

    const room = agent.roomFor(this.#task(signal), signal);
    for (const [index, call] of unansweredCalls(this.messages).entries()) {
      const result = await durable[index === 0 ? "retake" : "make"](call, this.#callKey(), { scope, signal, room });
      if (signal.aborted) return { exit_reason: "interrupted", answer: "", error: null };
      await this.#keep(result ?? unknownOutcomeResult(call));
    }
    return await agent.run(this.#task(signal, onEvent));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#state.scope[Symbol.asyncDispose]();
  }

  #task(signal: AbortSignal, onEvent?: SendOptions["onEvent"]): Task {
    const { chats, config, durable } = this.#deps;
    const { id, model, scope, context, maxTurns } = this.#state;

    return {
      model,
      scope,
      context,
      maxTurns,
      system: basePrompt(scope.enabled),
      sections: () => chatSections(scope, config.system_prompt),
      history: [...this.messages],
      signal,
      makeCall: durable && ((call, how) => durable.make(call, this.#callKey(), { ...how, scope })),
      keep: (message) => this.#keep(message),
      saveContext: () => chats.saveContext(id, this.messages.length, context),
      onEvent,
    };
  }

  #callKey(): string {
    return callKey(this.id, this.messages);
  }

  /** Saves a message. "Session" approvals are not saved, because they end with this process. */
  async #keep(message: Message): Promise<void> {
    const { id, source, scope, context } = this.#state;
    const state = Array.from(scope.state).filter(([key]) => key !== APPROVED);

    const record = {
      id,
      source,
      model: this.model,
      endpoint: this.endpoint,
      owner: scope.principal.owner,
      workspace: addressOf(scope.machine),
      state,
      context,
    };
    await this.#deps.chats.append(record, this.messages.length, message);
    this.messages.push(message);
  }
}

/** Identifies a chat's current call by the position that its result will have. */
export function callKey(chat: string, messages: readonly Message[]): string {
  return `${chat} ${messages.length}`;
}

function addressOf({ backend, workspace }: MachineInfo): string {
  return backend === "local" ? workspace : `${backend}:${workspace}`;
}

/** A process that died during a turn left calls without results, and providers refuse such a history. */
function unansweredCalls(messages: readonly Message[]): ToolCall[] {
  const at = messages.findLastIndex(({ role }) => role !== "tool");
  const asking = messages[at];
  return asking?.role === "assistant" ? asking.tool_calls.slice(messages.length - at - 1) : [];
}

function unknownOutcomeResult({ id, name }: ToolCall): ToolMessage {
  const content = JSON.stringify({
    error: "The chat stopped while this call was under way, so it may or may not have had its effect. Check first.",
    error_code: "outcome_unknown",
  });
  return { role: "tool", tool_call_id: id, name, content, failed: true };
}
