import type { Journal, NewRun } from "../journal/journal.ts";
import { isWaiting } from "../journal/run_index.ts";
import type { RunLog } from "../journal/run_log.ts";
import type { Question } from "../journal/waits.ts";
import { ToolError } from "../lib/errors.ts";
import { parseJson, stringifyJson } from "../lib/json.ts";
import type { Secrets } from "../lib/secrets.ts";
import { parseArguments } from "../tool/arguments.ts";
import { type CallerTool, defineCallerTools } from "../tool/caller_tools.ts";
import type { PromptHandler } from "../tool/prompt.ts";
import { listOf, type Principal, Scope } from "../tool/scope.ts";
import type { Intent, InternalTool } from "../tool/tool.ts";
import { type AcceptDeps, acceptScript } from "./accept_script.ts";
import { ActiveWork } from "./active_work.ts";
import { scriptEngine } from "./choose_engine.ts";
import { withDisplays } from "./displays/display.ts";
import { hostEngine, type HostRun } from "./engines.ts";
import type { Invocation } from "./invocation.ts";
import { labelledScript, withWorkspace } from "./metadata.ts";
import { NATIVE_INTENT } from "./native/engine.ts";
import type { RunRequest } from "./recording.ts";
import type { Replay } from "./replay.ts";
import { Run, type RunOptions } from "./run.ts";
import { checkLimits, INTERRUPTED, outcomeOf, resultOf, type RunResult, type ScriptRequest } from "./script.ts";
import { titleOf } from "./title.ts";
import type { OutputListener } from "./transcript.ts";
import type { SettledRun } from "./waits/held_run.ts";
import { HeldRuns } from "./waits/held_runs.ts";

interface RunnerDeps extends AcceptDeps {
  secrets: Secrets;
}

export interface Listeners {
  signal?: AbortSignal;
  onOutput?: OutputListener;
}

/** Whom a run is for. With neither `scope` nor `onPrompt`, a run that needs approval waits for it in the journal. */
export interface RunContext extends Listeners {
  principal: Principal;
  /** Answers prompts. The run gets a scope of its own. */
  onPrompt?: PromptHandler;
  /** The scope of the caller that the run is a part of. */
  scope?: Scope;
  /** Whether the policy has already admitted the call that started the run, with the intent from `intentOf`. */
  isAdmitted?: boolean;
  webhookUrl?: string;
  idempotency?: NewRun["idempotency"];
  /** For a run that waits in the journal. They have been through `checkCallerTools`. */
  callerTools?: CallerTool[];
  /** For the scope of a run that has its own. */
  wholeOutputs?: Scope["wholeOutputs"];
  scoring?: RunRequest["scoring"];
  invocation?: Invocation;
}

export interface StartedRun {
  id: string;
  /** Resolves when the run ends, or gives up its process to wait. Never rejects. */
  done: Promise<RunResult>;
  /** Resolves once the run is paused for an answer, or is `done`. */
  settled(): Promise<SettledRun>;
}

interface ResumeState {
  replay: Replay;
  retry: boolean;
  /** The prompts that were open when the run was resumed. One that is asked again keeps its id. */
  withdrawn: readonly Question[];
}

type Launch = Pick<RunOptions, "script" | "engine" | "tracksFiles"> & Partial<ResumeState> & { request?: RunRequest };

/** Starts runs and direct calls, gives each a log in the journal, and records how each ends. */
export class Runner implements AsyncDisposable {
  readonly active: ActiveWork = new ActiveWork();
  readonly held: HeldRuns;
  /** Called when a run ends or is released in this process. */
  readonly observers: Set<(result: RunResult) => void> = new Set();
  readonly #deps: RunnerDeps;
  readonly #journal: Journal;

  constructor(deps: RunnerDeps) {
    this.#deps = deps;
    this.#journal = deps.journal;
    this.held = new HeldRuns(deps.journal, deps.config, this.active);
  }

  /** Runs a `ScriptRequest` that is not yet validated. A script that fails or is rejected gives a result too. */
  async execute(args: unknown, context: RunContext): Promise<RunResult> {
    this.active.checkOpen();

    try {
      if (context.principal.machine.remote) await this.prepare(context.principal, context.signal);
      return await (await this.start(args, context)).done;
    } catch (error) {
      const isInterrupted = context.signal?.aborted && error === context.signal.reason;
      return resultOf(crypto.randomUUID(), isInterrupted ? INTERRUPTED : outcomeOf(ToolError.from(error)));
    }
  }

  /** Call before `start`, because a script must know its folder. If the machine is down, its calls will say so. */
  async prepare({ machine, enabled }: Principal, signal = new AbortController().signal): Promise<void> {
    if (enabled.tools.values().some(({ usesMachine }) => usesMachine)) {
      await machine.remote?.reach(signal).catch(() => {});
    }
  }

  /** What starting a script does, apart from its calls. Throws if the principal cannot start it at all. */
  intentOf(script: ScriptRequest, { enabled }: Principal): Intent {
    if (script.engine !== "native") return { effects: [] };

    checkLimits(script);
    this.#deps.native.check(script, enabled);
    return NATIVE_INTENT;
  }

  /** Accepts a script, or rejects with a `ToolError`. An accepted run is in the journal. */
  start(args: unknown, context: RunContext): Promise<StartedRun> {
    return this.#journal.whenUnlocked(() => this.#start(args, context), context.signal);
  }

  /** Continues a run that this process has claimed. */
  resume(log: RunLog, request: RunRequest, context: RunContext, state: ResumeState): StartedRun {
    return this.#launch(log, context, { ...this.#scriptLaunch(request, request.script, context), ...state });
  }

  /** Gives work that is not a script a run, so that it can be listed, shown and cancelled. `code` is only shown. */
  startOnHost(
    source: { title: string; language: string; code: string; notRepeatableReason: string },
    { scope, signal }: { scope: Scope; signal: AbortSignal },
    work: (run: HostRun) => Promise<void>,
  ): Promise<StartedRun> {
    const { principal, principal: { owner, workspace, machine, enabled } } = scope;
    const { code, language, notRepeatableReason: not_repeatable_reason } = source;
    const title = this.#deps.secrets.mask(source.title);

    // A run in a session is never resumed or replayed, so no version of Talaria will try to execute `code`.
    const script = { code, language, session: "host" };
    const toolsets = listOf(enabled);
    const request = { script, workspace, home: machine.home, toolsets, suspends: false, not_repeatable_reason };
    const launch = { script, engine: hostEngine(work), tracksFiles: false };

    return this.#journal.whenUnlocked(() => {
      const log = this.#journal.open({ kind: "script", owner, title, language, request });
      return this.#launch(log, { principal, scope, signal }, launch);
    });
  }

  /** Runs a script against its recording alone. */
  replayOffline(
    request: RunRequest,
    options: Pick<RunOptions, "id" | "machine" | "replay" | "onOutput">,
    signal?: AbortSignal,
  ): Promise<RunResult> {
    this.active.checkOpen();

    const engine = scriptEngine(this.#deps, request);
    const run = new Run(this.#deps, { ...options, script: request.script, engine });
    const done = run.execute().then((result) => run.files.finish(result));
    return this.active.track(crypto.randomUUID(), { done, stop: () => run.interrupt() }, signal);
  }

  /** Makes one call that is not part of a run. Rejects with a `ToolError`. */
  async callTool(tool: string | InternalTool, args: unknown, scope: Scope, signal?: AbortSignal): Promise<unknown> {
    const named = typeof tool === "string" ? { tool } : { tool: tool.name, hostTool: tool };

    const json = await this.#journal.whenUnlocked(() => {
      this.active.checkOpen();
      const log = this.#journal.openDeferred({ kind: "call", owner: scope.principal.owner, title: "", request: {} });
      const cancel = new AbortController();

      const call = { ...named, id: 1, args, fromScript: false, scope, log, signal: cancel.signal };
      const done = this.#deps.dispatcher.dispatch(call);
      done.then(() => log.close("success"), () => log.close("error"));

      return this.active.track(
        log.id,
        { done, stop: () => cancel.abort(new Error("The call was cancelled.")) },
        signal,
      );
    }, signal);
    return parseJson(json);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.active[Symbol.asyncDispose]();
  }

  #start(args: unknown, context: RunContext): StartedRun {
    const { toolNames, secrets } = this.#deps;
    const { principal, principal: { owner, batch }, onPrompt, scope, idempotency } = context;

    this.active.checkOpen();
    const { metadata, ...given } = parseArguments({ name: toolNames.runScript, input: labelledScript }, args);
    const request = acceptScript(this.#deps, given, principal, !onPrompt && !scope, context.invocation);
    if (context.callerTools?.length) request.caller_tools = context.callerTools;
    if (context.scoring) request.scoring = context.scoring;
    const { script } = request;
    const title = titleOf(script.code, secrets);

    // A run that is in progress may be waiting for the work of a group, so that is never refused.
    const admit = principal.group ? undefined : principal.admitRun;
    const placed = { metadata, workspace: principal.machine.isolation?.workspaceId, admit };

    // A batch's row starts again after a crash, so its runs need not be written at once.
    const run: NewRun = { kind: "script", owner, title, language: script.language, request, ...placed, idempotency };
    run.webhookUrl = context.webhookUrl;
    const log = batch && !request.suspends ? this.#journal.openDeferred(run) : this.#journal.open(run);
    return this.#launch(log, context, this.#scriptLaunch(request, given, context));
  }

  /** Rules and approvers see the script as it was `given`. */
  #scriptLaunch(request: RunRequest, given: ScriptRequest, { principal, isAdmitted }: RunContext): Launch {
    const { script } = request;
    const isJudged = isAdmitted && script.engine === "native";
    const engine = scriptEngine(this.#deps, request, principal, isJudged ? undefined : given);

    return { script, request, engine };
  }

  #launch(log: RunLog, context: RunContext, launch: Launch): StartedRun {
    const { principal, principal: { machine }, onPrompt, onOutput, signal } = context;
    const { script, request, engine, tracksFiles, replay, retry, withdrawn } = launch;
    const { runSecrets } = this.#deps;
    const { script: source, caller_tools } = request ?? {};

    const attempt = { log, owner: principal.owner, request: request!, withdrawn, run: () => run };
    const held = context.scope || onPrompt ? undefined : this.held.add(attempt);
    const scope = context.scope ?? new Scope(principal, onPrompt ?? held!.prompt);
    const callerTools = caller_tools && defineCallerTools(caller_tools, principal.enabled, held!.askCaller);
    scope.wholeOutputs ??= context.wholeOutputs;
    scope.readStdin ??= context.invocation?.readStdin;
    scope.scriptPath ??= request?.script_path;
    if (callerTools) scope.callerTools = callerTools;
    for (const [key, value] of replay?.recording.progress.state ?? []) scope.state.set(key, value);

    const live = { log, scope, held, callerTools, retry, scriptMarker: source && runSecrets.markerIn(source) };
    const run: Run = new Run(this.#deps, { id: log.id, script, machine, engine, live, replay, tracksFiles, onOutput });

    const finish = async () => {
      const ownScope = scope === context.scope ? undefined : scope;
      const executed = await run.execute(ownScope);
      await ownScope?.[Symbol.asyncDispose]().catch(() => {});
      const result = withWorkspace(await run.files.finish(executed), machine.isolation?.workspaceId);

      const last = stringifyJson(withDisplays(result));
      await runSecrets.record(log, last, machine, source, result.engine);
      if (!isWaiting(result.status)) log.append("end", 0, last);
      await log.close(result.status, () => {
        const mayResume = isWaiting(result.status) || result.status === "interrupted" || run.hasCrashed;
        if (callerTools && !mayResume) this.#journal.waits.clearToolCalls(log.number);
        if (script.atomic && run.files.isSettled) this.#journal.setNeedsRollbackNow(log.id, false);
      });

      if (held) this.held.remove(held, result);
      for (const observe of this.observers) observe(result);
      return result;
    };

    const finishing = this.#deps.runSpans?.trace(log, script.language, replay !== undefined, finish) ?? finish();
    const done = this.active.track(
      log.id,
      { done: finishing, stop: () => run.interrupt(), waits: held?.waits },
      signal,
    );
    return { id: log.id, done, settled: () => held?.settled() ?? done.then((result) => ({ result })) };
  }
}
