import type { Failure } from "./journal/entry.ts";
import type { RunLog } from "./journal/run_log.ts";
import { untilAborted } from "./lib/async.ts";
import { type ErrorCode, ToolError } from "./lib/errors.ts";
import { encodeData, stringifyJson } from "./lib/json.ts";
import { nearest } from "./lib/nearest.ts";
import type { Secrets } from "./lib/secrets.ts";
import type { Admitted, Gate } from "./policy/gate.ts";
import type { ProposedCall } from "./policy/policy.ts";
import { parseArguments, withoutDefaults } from "./tool/arguments.ts";
import type { Registry } from "./tool/registry.ts";
import type { Scope } from "./tool/scope.ts";
import { changesTheWorld, type Intent, type Tool } from "./tool/tool.ts";

/** How long a cancelled call has to wind up. A tool that ignores its signal is then left behind. */
const CANCEL_GRACE_MS = 500;

export interface Call {
  /** Tells this call from the others in its log. */
  id: number;
  tool: string;
  args: unknown;
  fromScript: boolean;
  scope: Scope;
  log: RunLog;
  signal: AbortSignal;
  /** Called when the call starts to wait for an answer. The result is disposed of when the wait is over. */
  onWait?(): Disposable;
  /** Awaited once the call is admitted. The result is disposed of when the tool is done. */
  onBegin?(): Promise<Disposable>;
  /** Awaited before a call that may change files, and that is not a file tool, whose changes are known. */
  beforeCommand?(): Promise<void>;
}

interface Trail extends CallDetail {
  event: CallEvent;
  changedTheWorld: boolean;
}

/** The one door to every tool: enabled? → validate → policy → journal → run → journal. */
export class Dispatcher {
  /** Told of each call that ends. */
  readonly observers: Set<CallObserver> = new Set();
  readonly gate: Gate;
  readonly #registry: Registry;
  readonly #secrets: Secrets;

  constructor(registry: Registry, gate: Gate, secrets: Secrets) {
    this.#secrets = secrets;
    this.#registry = registry;
    this.gate = gate;
  }

  isInternalTool(name: string): boolean {
    return this.#registry.services.has(name);
  }

  /** Resolves to the result as JSON, the very text that the journal holds. Rejects only with a `ToolError`. */
  async dispatch(call: Call): Promise<string> {
    const { id, tool, args, log } = call;
    const event: CallEvent = { run_id: log.id, call: id, tool, arguments: null, duration_ms: 0 };
    const trail: Trail = { event, changedTheWorld: false };
    const began = performance.now();

    try {
      log.append("call", id, callJson(tool, args));
      event.arguments = args ?? {};

      trail.result = await this.#perform(call, trail);
      const result = encodeData(trail.result, "result");
      log.append("result", id, result);
      return result;
    } catch (thrown) {
      const error = ToolError.from(thrown, tool);
      // Services quote the key that they refuse, and a script must not learn it that way.
      if (trail.intent?.effects.includes("network")) error.message = this.#secrets.mask(error.message);
      event.error = { code: error.code, message: error.message };

      const failure: Failure = call.signal.aborted ? { ...event.error, cancelled: true } : event.error;
      log.append("failure", id, stringifyJson(failure));
      throw error;
    } finally {
      event.duration_ms = Math.round((performance.now() - began) * 1000) / 1000;
      const saving = trail.changedTheWorld && log.save(call.signal);
      if (saving) await saving;
      for (const observe of this.observers) observe(event, call.scope, trail);
    }
  }

  /** Lets a run start whose script has effects of its own, or throws. Its question and its effect are call 0's. */
  async admitRun(proposal: ProposedCall, run: Pick<Call, "scope" | "log" | "signal">): Promise<void> {
    await this.#admit({ ...run, id: 0, tool: proposal.tool, args: proposal.args, fromScript: false }, proposal);

    await run.log.commitEffect(0, run.signal);
  }

  async #perform(call: Call, trail: Trail): Promise<unknown> {
    const { id, scope, signal, log, onBegin } = call;

    const service = call.fromScript ? this.#registry.services.get(call.tool) : undefined;
    if (!service && !scope.enabled.tools.has(call.tool)) {
      await this.#registry.sources.seek(scope.enabled, call.tool, signal);
    }

    const tool = service ?? this.#find(call);
    const args = parseArguments(tool, call.args);

    const usesMachine = tool.usesMachine && (tool.needsMachine?.(args) ?? true);
    if (usesMachine && scope.machine.remote) await scope.machine.remote.reach(signal);

    const seenAs = service
      ? service.authorizeAs?.(args, scope)
      : { tool: tool.name, args: withoutDefaults(tool, args, call.args) };
    if (service && seenAs) this.#find({ ...call, tool: seenAs.tool });

    const refined = tool.intent && await tool.intent(args, scope, signal);
    const intent = { ...refined, effects: refined?.effects ?? tool.effects };
    const admitted = seenAs
      ? await this.#admit(call, { ...seenAs, intent, usesMachine }, trail.event)
      : { granted: [] };

    using _underWay = onBegin && await onBegin();
    const hasEffect = changesTheWorld(intent.effects);
    const isFileTool = usesMachine && !intent.effects.includes("execute");
    if (hasEffect && !isFileTool && call.beforeCommand) await untilAborted(call.beforeCommand(), signal);
    signal.throwIfAborted();

    // Awaited only if the store is locked, so that calls otherwise start in the order in which they were admitted.
    const committing = hasEffect ? log.commitEffect(id, signal) : log.checkRoom(signal);
    if (committing) await committing;
    trail.changedTheWorld = hasEffect;

    trail.intent = intent;
    const running = tool.run(args, { signal, scope, runId: log.id, ...admitted });
    return running instanceof Promise ? await untilAborted(running, signal, CANCEL_GRACE_MS) : running;
  }

  #admit(call: Call, proposal: ProposedCall, event?: CallEvent): Promise<Admitted> {
    const { id, scope, signal, log, onWait } = call;

    return this.gate.admit({
      ...proposal,
      scope,
      runId: log.id,
      id,
      signal,
      onWait,
      // One `open()` takes several operations, and is asked about once.
      onceIsForScope: this.isInternalTool(call.tool),
      onVerdict(verdict, reason) {
        if (event) Object.assign(event, { verdict, reason });
        if (verdict !== "allow") log.append("verdict", id, stringifyJson({ verdict, reason }));
      },
    });
  }

  #find({ tool: name, scope, fromScript }: Call): Tool {
    const tool = this.#registry.tools.get(name)?.tool;

    if (!tool || !(tool.isAmbient || scope.enabled.tools.has(name))) throw this.#notInScope(name, scope);
    if (fromScript && tool.scriptable === false) {
      throw new ToolError("not_enabled", `A script cannot call ${name}. Do that work in this script instead.`);
    }
    if (tool.unavailable !== undefined) throw new ToolError("unavailable", tool.unavailable);

    return tool;
  }

  #notInScope(name: string, { enabled }: Scope): ToolError {
    const registered = this.#registry.tools.get(name);

    if (!registered) {
      const names = nearest(name, enabled.tools.keys()).join(", ");
      const hint = names ? `The nearest names are: ${names}.` : "No tool is enabled.";
      return new ToolError("unknown_tool", `No tool is named ${JSON.stringify(name.slice(0, 100))}. ${hint}`);
    }

    const reason = enabled.safe && changesTheWorld(registered.tool.effects)
      ? "it can write or execute, which safe rules out"
      : `add its toolset, ${registered.toolset}, to the toolsets in use`;
    return new ToolError("not_enabled", `${name} is not enabled: ${reason}.`);
  }
}

/** A call as the journal holds it. */
export function callJson(tool: string, args: unknown): string {
  return `{"tool":${JSON.stringify(tool)},"args":${encodeData(args, "call")}}`;
}

/** One finished call, as dispatch reports it. Nothing in it is masked yet. */
export interface CallEvent {
  run_id: string;
  call: number;
  tool: string;
  arguments: unknown;
  /** The policy's verdict, or the answer to its question. Absent if the call was refused before it was judged. */
  verdict?: string;
  reason?: string;
  error?: { code: ErrorCode; message: string };
  duration_ms: number;
}

/** What is too large to keep with the event. */
export interface CallDetail {
  /** Present if the tool was set to work. */
  intent?: Intent;
  result?: unknown;
}

export type CallObserver = (event: CallEvent, scope: Scope, detail: CallDetail) => void;
