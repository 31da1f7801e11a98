import type { Failure } from "./journal/entry.ts";
import type { RunLog } from "./journal/run_log.ts";
import { untilAborted } from "./lib/async.ts";
import { type ErrorCode, ToolError } from "./lib/errors.ts";
import { encodeData, stringifyJson } from "./lib/json.ts";
import { nearest } from "./lib/nearest.ts";
import { markerError, type Secrets } from "./lib/secrets.ts";
import type { EnvFiles } from "./policy/env_files.ts";
import type { Admitted, Gate } from "./policy/gate.ts";
import type { ProposedCall } from "./policy/verdict.ts";
import { parseArguments, withoutDefaults } from "./tool/arguments.ts";
import type { AskUser } from "./tool/prompt.ts";
import type { Registry } from "./tool/registry.ts";
import type { Scope } from "./tool/scope.ts";
import { hasSideEffects, type Intent, type InternalTool, type Tool } from "./tool/tool.ts";

/** How long a cancelled call may take to finish, by default. A tool that ignores its signal is then abandoned. */
const CANCEL_GRACE_MS = 500;

export interface Call {
  /** Unique within its log. */
  id: number;
  tool: string;
  /** The implementation, for an internal tool that only the host may call, and that is therefore not registered. */
  hostTool?: InternalTool;
  /** The implementation, if the tool is one that the run's caller has declared. */
  callerTool?: Tool;
  args: unknown;
  fromScript: boolean;
  /** A `[secret NAME]` in the text of the calling script. Such a script may not write, whichever way it tries. */
  scriptMarker?: string;
  scope: Scope;
  log: RunLog;
  signal: AbortSignal;
  /** Called when the call starts to wait for an answer. The result is disposed of when the wait is over. */
  onWait?(): Disposable;
  /** Awaited once the call is admitted. The result is disposed of when the tool is done. */
  onBegin?(): Promise<Disposable>;
  /** Called when the tool asks a question while it runs. The result is disposed of once that is over. */
  onQuestion?(): Disposable;
  /** Awaited before a call that may change files without saying which. File tools do say. */
  beforeCommand?(): Promise<void>;
}

/** One finished call, as observers see it. Secrets are not masked yet. */
export interface CallEvent {
  run_id: string;
  call: number;
  tool: string;
  arguments: unknown;
  /** The policy's verdict, or the answer to its prompt. Absent if the call failed before it was judged. */
  verdict?: string;
  reason?: string;
  error?: { code: ErrorCode; message: string };
  duration_ms: number;
}

/** The parts of a call that are too large to keep with its event. */
export interface CallDetail {
  /** Present if the tool was started. */
  intent?: Intent;
  result?: unknown;
}

export type CallObserver = (event: CallEvent, scope: Scope, detail: CallDetail) => void;

/** Every tool call goes through here: enabled? → validate → policy → journal → run → journal. */
export class Dispatcher {
  /** Called when a call ends. */
  readonly observers: Set<CallObserver> = new Set();
  readonly gate: Gate;
  readonly #registry: Registry;
  readonly #secrets: Secrets;
  readonly #envFiles: EnvFiles;

  constructor(registry: Registry, gate: Gate, secrets: Secrets, envFiles: EnvFiles) {
    this.#registry = registry;
    this.gate = gate;
    this.#secrets = secrets;
    this.#envFiles = envFiles;
  }

  hasTool(name: string): boolean {
    return this.#registry.tools.has(name) || this.isInternalTool(name);
  }

  isInternalTool(name: string): boolean {
    return this.#registry.internalTools.has(name);
  }

  /** Resolves to the result as JSON, exactly as the journal holds it. Rejects only with a `ToolError`. */
  async dispatch(call: Call): Promise<string> {
    const { id, tool, args, log } = call;
    const event: CallEvent = { run_id: log.id, call: id, tool, arguments: null, duration_ms: 0 };
    const detail: CallDetail = {};
    const began = performance.now();

    try {
      log.append("call", id, callJson(tool, args));
      event.arguments = args ?? {};
      return await this.#perform(call, event, detail);
    } catch (thrown) {
      const error = ToolError.from(thrown, tool);
      if (detail.intent && !call.signal.aborted) await this.#findSecrets(call, detail.intent, error.message);
      // A service may quote the key that it rejects, and a script must not learn the key that way.
      const { effects } = detail.intent ?? call.callerTool ?? this.#registry.tools.get(tool)?.tool ?? {};
      if (effects?.includes("network")) error.message = this.#secrets.mask(error.message);
      event.error = { code: error.code, message: error.message };

      const failure: Failure = call.signal.aborted ? { ...event.error, cancelled: true } : event.error;
      log.append("failure", id, stringifyJson(failure));
      throw error;
    } finally {
      event.duration_ms = Math.round((performance.now() - began) * 1000) / 1000;
      // The result of a caller's tool is stored with its wait.
      const saving = detail.intent && !call.callerTool && hasSideEffects(detail.intent.effects) &&
        log.save(call.signal);
      if (saving) await saving;
      for (const observe of this.observers) observe(event, call.scope, detail);
    }
  }

  /** Throws unless a script with side effects of its own may start. The journal records this as call 0. */
  async admitRun(proposed: ProposedCall, run: Pick<Call, "scope" | "log" | "signal">): Promise<void> {
    await this.#admit({ ...run, id: 0, tool: proposed.tool, args: proposed.args, fromScript: false }, proposed);
    await run.log.commitEffect(0, run.signal);
  }

  /** A step is awaited only when it has something to wait for, so that calls start in the order of their admission. */
  async #perform(call: Call, event: CallEvent, detail: CallDetail): Promise<string> {
    const { id, scope, signal, log, callerTool, onBegin, beforeCommand } = call;

    // 1. Is the tool enabled?
    const internal = call.fromScript ? this.#registry.internalTools.get(call.tool) : call.hostTool;
    if (!internal && !callerTool && !scope.enabled.tools.has(call.tool)) {
      const { sources, tools } = this.#registry;
      // An unknown name may be that of a source's tool without its prefix, which the error should then suggest.
      if (tools.has(call.tool) || sources.of(call.tool)) await sources.loadFor(scope.enabled, call.tool, signal);
      else await sources.discover(scope.enabled, signal);
    }
    if (callerTool?.unavailable) throw new ToolError("not_enabled", callerTool.unavailable);
    const tool = internal ?? callerTool ?? this.#enabledTool(call.tool, call);

    // 2. Validate the arguments.
    const args = parseArguments(tool, call.args);

    // 3. Ask the policy.
    const usesMachine = tool.usesMachine && (tool.needsMachine?.(args) ?? true);
    if (usesMachine && scope.machine.remote) await scope.machine.remote.reach(signal);

    const judgedAs = internal
      ? this.#equivalentCall(internal, args, call)
      : { tool: tool.name, args: withoutDefaults(tool, args, call.args) };
    const refined = tool.intent && await tool.intent(args, scope, signal);
    const intent = { ...refined, effects: refined?.effects ?? tool.effects };
    if (intent.effects.length > 0) this.#envFiles.refresh(scope.workspace);
    if (hasSideEffects(intent.effects) && !call.hostTool) this.#checkNoMarker(tool, args, call);
    const admitted: Admitted = judgedAs
      ? await this.#admit(call, { ...judgedAs, intent, usesMachine }, event)
      : { granted: [] };

    // The call may change or remove a file whose secrets it shows.
    const finding = this.#findSecrets(call, intent, "", admitted.realPaths?.values());
    if (finding) await finding;

    // 4. Journal the side effect before it happens.
    using _inProgress = onBegin && await onBegin();
    if (beforeCommand && mayChangeUnknownFiles(intent, usesMachine)) await untilAborted(beforeCommand(), signal);
    signal.throwIfAborted();

    // The caller learns of its calls only once they are committed, which is done for all of them together.
    const isEffect = hasSideEffects(intent.effects);
    if (isEffect && callerTool) log.append("effect", id);
    const committing = isEffect && !callerTool ? log.commitEffect(id, signal) : log.checkRoom(signal);
    if (committing) await committing;

    // 5. Run the tool.
    detail.intent = intent;
    const ask = this.#askerFor(call);
    const context = { signal, scope, runId: log.id, callId: id, fromScript: call.fromScript, ask, ...admitted };
    const running = tool.run(this.#maskedForPeople(tool, args), context);
    const graceMs = internal?.cancelGraceMs ?? CANCEL_GRACE_MS;
    detail.result = running instanceof Promise ? await untilAborted(running, signal, graceMs) : running;

    // 6. Journal the result.
    const json = encodeData(detail.result, "result");
    const found = this.#findSecrets(call, intent, json);
    if (found) await found;
    log.append("result", id, json);
    return json;
  }

  /** The arguments are left out, since a server may not say which of a scope's parallel calls its question is for. */
  #askerFor({ id, tool, scope, log, signal: cancelled, onWait, onQuestion }: Call): AskUser {
    return async (question, choices, signal) => {
      using _asking = onQuestion?.();
      const call = { id, tool, args: {}, scope, runId: log.id, signal: AbortSignal.any([cancelled, signal]), onWait };
      return await this.gate.askMidCall(call, { question: this.#secrets.mask(question), choices });
    };
  }

  /** Reads the `.env*` files that a call names or, if it names no file, those that it may use. */
  #findSecrets(
    { scope: { machine }, signal }: Call,
    { effects, paths = [], command, cwd }: Intent,
    output: string,
    realPaths: Iterable<string> = [],
  ): Promise<void> | undefined {
    if (effects.includes("execute") || (effects.includes("read") && paths.length === 0)) {
      return this.#envFiles.follow({ command, cwd, output }, machine, signal);
    }
    return this.#envFiles.read([...paths.map(({ path }) => path), ...realPaths], machine, signal);
  }

  #checkNoMarker(tool: Tool | InternalTool, args: unknown, { scriptMarker }: Call): void {
    const forPeople = tool.textForPeople?.(args) ?? [];
    const rest = () => Object.entries(args ?? {}).filter(([name]) => !forPeople.includes(name));

    const [marker] = this.#secrets.markersIn(tool.writtenText ? tool.writtenText(args) : rest());
    if (marker) throw markerError(marker);
    if (scriptMarker && forPeople.length === 0) throw markerError(scriptMarker, "The script");
  }

  #maskedForPeople(tool: Tool | InternalTool, args: unknown): unknown {
    const names = tool.textForPeople?.(args);
    if (!names) return args;

    return Object.fromEntries(
      Object.entries(args!).map(([name, value]) => [name, names.includes(name) ? this.#secrets.mask(value) : value]),
    );
  }

  #admit(call: Call, proposed: ProposedCall, event?: CallEvent): Promise<Admitted> {
    const { id, scope, signal, log, onWait } = call;

    return this.gate.admit({
      ...proposed,
      scope,
      runId: log.id,
      id,
      signal,
      onWait,
      // One `open()` takes several operations, and should prompt only once.
      onceIsForScope: this.isInternalTool(call.tool),
      onVerdict(verdict, reason) {
        if (event) Object.assign(event, { verdict, reason });
        if (verdict !== "allow") log.append("verdict", id, stringifyJson({ verdict, reason }));
      },
    });
  }

  /** The call that an internal one is judged as, if any. Throws unless that call's tool is enabled. */
  #equivalentCall(internal: InternalTool, args: unknown, call: Call): Pick<ProposedCall, "tool" | "args"> | undefined {
    const equivalent = internal.authorizeAs?.(args, call.scope);
    if (equivalent) this.#enabledTool(equivalent.tool, call);
    return equivalent;
  }

  #enabledTool(name: string, { scope, fromScript }: Call): Tool {
    const tool: Tool | undefined = scope.principal.batch?.row.tools.get(name) ?? this.#registry.tools.get(name)?.tool;

    if (!tool || !(tool.isAmbient || scope.enabled.tools.has(name))) throw this.#notEnabledError(name, scope);
    if (fromScript && tool.scriptable === false) {
      throw new ToolError("not_enabled", `A script cannot call ${name}. Do that work in this script instead.`);
    }
    if (tool.unavailable !== undefined) throw new ToolError("unavailable", tool.unavailable);

    return tool;
  }

  #notEnabledError(name: string, scope: Scope): ToolError {
    const { enabled } = scope;
    const registered = this.#registry.tools.get(name);

    if (!registered) {
      const names = nearest(name, [...enabled.tools.keys(), ...scope.callerTools?.keys() ?? []]).join(", ");
      const hint = names ? `The nearest names are: ${names}.` : "No tool is enabled.";
      return new ToolError("unknown_tool", `No tool is named ${JSON.stringify(name.slice(0, 100))}. ${hint}`);
    }

    const reason = enabled.safe && hasSideEffects(registered.tool.effects)
      ? "it can write or execute, which safe rules out"
      : scope.explainMissing(registered.toolset);
    return new ToolError("not_enabled", `${name} is not enabled: ${reason}.`);
  }
}

/** A call as the journal holds it. */
export function callJson(tool: string, args: unknown): string {
  return `{"tool":${JSON.stringify(tool)},"args":${encodeData(args, "call")}}`;
}

/** True of any side effect except a file tool's, which uses the machine but executes nothing. */
function mayChangeUnknownFiles({ effects }: Intent, usesMachine?: boolean): boolean {
  return hasSideEffects(effects) && (!usesMachine || effects.includes("execute"));
}
