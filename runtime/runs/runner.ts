import type { Journal, NewRun } from "../journal/journal.ts";
import type { Question } from "../journal/open_questions.ts";
import type { RunLog } from "../journal/run_log.ts";
import { ToolError } from "../lib/errors.ts";
import { parseJson, stringifyJson } from "../lib/json.ts";
import { parseArguments } from "../tool/arguments.ts";
import type { PromptHandler } from "../tool/prompt.ts";
import { listOf, type Principal, Scope, tenantOf } from "../tool/scope.ts";
import type { Intent } from "../tool/tool.ts";
import { ActiveWork } from "./active_work.ts";
import { Standby } from "./approvals/standby.ts";
import { Suspension } from "./approvals/suspension.ts";
import { NATIVE_INTENT } from "./native/native_runs.ts";
import type { RunRequest } from "./recording.ts";
import type { Replay } from "./replay.ts";
import { Run, type RunOptions, type RunServices } from "./run.ts";
import type { OutputListener } from "./run_output.ts";
import {
  checkLimits,
  hasOutsideState,
  INTERRUPTED,
  refusal,
  resultOf,
  type RunResult,
  type ScriptRequest,
  scriptRequest,
} from "./script.ts";
import { unfence } from "./unfence.ts";

const TITLE_CHARS = 80;

export interface Listeners {
  signal?: AbortSignal;
  onOutput?: OutputListener;
}

/** Whom a run is for. With neither `scope` nor `onPrompt`, it stops when it needs approval and waits in the journal. */
export interface RunContext extends Listeners {
  principal: Principal;
  /** Who answers at once, in a scope that is the run's own. */
  onPrompt?: PromptHandler;
  /** The scope of a caller that the run is a part of. */
  scope?: Scope;
  /** The run is the work of a call that the gate has admitted, with the intent that `intentOf` gave. */
  isAdmitted?: boolean;
  idempotency?: NewRun["idempotency"];
}

export interface Started {
  id: string;
  /** Resolves when the run ends or stops for approval. It never rejects. */
  done: Promise<RunResult>;
  /** For a run that waits for approval without stopping: resolves when it first does. */
  asked?: Promise<RunResult | void>;
}

interface Origin {
  /** For a new run: the arguments as they came, which is how rules and approvers see them. */
  asked?: ScriptRequest;
  /** For a run that goes on. */
  replay?: Replay;
  retry?: boolean;
  /** The questions that were open when it was taken up. One that is put again keeps its id. */
  withdrawn?: readonly Question[];
}

/** Takes in scripts and direct calls, gives each its journal, and sees each to its end. */
export class Runner implements AsyncDisposable {
  readonly active: ActiveWork = new ActiveWork();
  /** Told of each run that ends or stops in this process. */
  readonly observers: Set<(result: RunResult) => void> = new Set();
  readonly #services: RunServices;
  readonly #journal: Journal;

  constructor(services: RunServices) {
    this.#services = services;
    this.#journal = services.journal;
    this.#journal.onCancelRequested = (id) => this.active.stop(id);
  }

  /** Runs `execute_code`'s arguments. A script that fails, or is turned away, is a result. */
  async execute(args: unknown, context: RunContext): Promise<RunResult> {
    this.active.checkOpen();

    try {
      if (context.principal.machine.remote) await this.prepare(context.principal, context.signal);
      return await (await this.start(args, context)).done;
    } catch (error) {
      if (context.signal?.aborted && error === context.signal.reason) return resultOf(crypto.randomUUID(), INTERRUPTED);
      return refusal(ToolError.from(error));
    }
  }

  /** Comes before `start`, as a script must know its folder. If the site cannot be reached, its calls will say so. */
  async prepare({ machine, enabled }: Principal, signal = new AbortController().signal): Promise<void> {
    if (enabled.tools.values().some(({ usesMachine }) => usesMachine)) {
      await machine.remote?.reach(signal).catch(() => {});
    }
  }

  /** What starting a script does, apart from its calls. Throws if the principal cannot start it at all. */
  intentOf(script: ScriptRequest, { enabled }: Principal): Intent {
    if (script.engine !== "native") return { effects: [] };

    checkLimits(script);
    this.#services.native.check(script, enabled);
    return NATIVE_INTENT;
  }

  /** Accepts a script, or rejects with a `ToolError`. An accepted run is in the journal. */
  start(args: unknown, context: RunContext): Promise<Started> {
    return this.#journal.whenUnlocked(() => this.#start(args, context), context.signal);
  }

  #start(args: unknown, context: RunContext): Started {
    const { config, toolNames, native, files, secrets } = this.#services;
    const { principal: { owner, workspace, machine, enabled, batch }, onPrompt, scope, idempotency } = context;

    this.active.checkOpen();
    const asked = parseArguments({ name: toolNames.runScript, input: scriptRequest }, args);
    checkLimits(asked);

    const script = { ...asked, ...unfence(asked.code, asked.language) };
    if (script.engine === "native") native.check(asked, enabled);

    if (script.atomic && machine.remote) {
      const why = "as nothing there could roll the run back if the connection were lost";
      throw new ToolError(
        "unavailable",
        `atomic needs the local backend, ${why}. Leave it out, and undo the run if it fails.`,
      );
    }

    // A batch's own concurrency bounds how many of its scripts wait, and a refusal would end up in its data.
    if (!batch) this.#checkRoom(script, context.principal);

    const request: RunRequest = {
      script,
      seed: crypto.getRandomValues(new Uint8Array(32)).toHex(),
      workspace,
      ...machine.remote &&
        { remote: { backend: machine.backend, address: machine.remote.address, workspace: machine.workspace } },
      home: machine.home,
      temporary_folder: enabled.tools.has(toolNames.writeFile) ? files.newTemporaryFolder(machine) : null,
      toolsets: listOf(enabled),
      max_parallel_calls: config.max_parallel_calls,
      suspends: !onPrompt && !scope,
    };
    const title = secrets.mask(/\S.*/.exec(script.code)![0]).slice(0, TITLE_CHARS).toWellFormed().replaceAll("\0", "");

    // After a crash, a batch's row is run anew.
    const run: NewRun = { kind: "script", owner, title, language: script.language, request, idempotency };
    const log = batch && !request.suspends ? this.#journal.openDeferred(run) : this.#journal.open(run);
    return this.launch(log, request, context, { asked });
  }

  /** Sets to work on a run that this process holds: a new one, or one that goes on from `replay`. */
  launch(
    log: RunLog,
    request: RunRequest,
    context: RunContext,
    { asked, replay, retry, withdrawn = [] }: Origin,
  ): Started {
    const { questions } = this.#journal;
    const { principal, onOutput, signal, isAdmitted } = context;

    const standby = new Standby(this.#journal, log);
    const promptInJournal = hasOutsideState(request.script) ? standby : new Suspension({
      answerTo: (call, question) => questions.answerTo(log.number, call, question),
      mustStay: async () =>
        scope.outsideState !== undefined || scope.hasProcesses || request.script.atomic ||
        await run.files.attempt.mustStay(),
      standBy: standby.ask,
      withdrawn,
    });
    const scope: Scope = context.scope ?? new Scope(principal, context.onPrompt ?? promptInJournal.ask);

    const isInUse = scope.onPrompt === promptInJournal.ask;
    const suspension = isInUse && promptInJournal instanceof Suspension ? promptInJournal : undefined;
    for (const [key, value] of replay?.recording.progress.state ?? []) scope.state.set(key, value);

    const live = { log, scope, suspension, standby, retry };
    const run: Run = new Run(this.#services, {
      id: log.id,
      request,
      machine: principal.machine,
      tenant: tenantOf(principal),
      live,
      replay,
      asked,
      isAdmitted,
      onOutput,
    });

    const finish = async () => {
      const ending = await run.execute();
      if (scope !== context.scope) await scope[Symbol.asyncDispose]().catch(() => {});
      const result = await run.files.finish(ending);

      const question = result.status === "awaiting_approval" ? run.question : undefined;
      log.append(question ? "approval" : "end", question?.call ?? 0, stringifyJson(question ?? result));
      await log.close(result.status, () => {
        if (question) questions.add(log.number, question);
        if (request.script.atomic && run.files.isSettled) this.#journal.setNeedsRollbackNow(log.id, false);
      });

      for (const observe of this.observers) observe(result);
      return result;
    };

    const done = this.active.track(log.id, { done: finish(), stop: () => run.interrupt() }, signal);
    return { id: log.id, done, asked: standby.asked };
  }

  /** Runs a script against a recording alone. */
  replayOffline(options: Omit<RunOptions, "live">, signal?: AbortSignal): Promise<RunResult> {
    this.active.checkOpen();

    const run = new Run(this.#services, options);
    const done = run.execute().then((result) => run.files.finish(result));
    return this.active.track(crypto.randomUUID(), { done, stop: () => run.interrupt() }, signal);
  }

  /** One call that comes from no script. Rejects with a `ToolError`. */
  async callTool(tool: string, args: unknown, scope: Scope, signal?: AbortSignal): Promise<unknown> {
    return parseJson(await this.#journal.whenUnlocked(() => this.#startCall(tool, args, scope, signal), signal));
  }

  #startCall(tool: string, args: unknown, scope: Scope, signal?: AbortSignal): Promise<string> {
    this.active.checkOpen();

    const log = this.#journal.openDeferred({ kind: "call", owner: scope.principal.owner, title: "", request: {} });
    const cancel = new AbortController();

    const done = this.#services.dispatcher.dispatch({
      id: 1,
      tool,
      args,
      fromScript: false,
      scope,
      log,
      signal: cancel.signal,
    });
    done.then(() => log.close("success"), () => log.close("error"));

    const stop = () => cancel.abort(new Error("The call was cancelled."));
    return this.active.track(log.id, { done, stop }, signal);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.active[Symbol.asyncDispose]();
  }

  #checkRoom({ engine, language, session }: RunRequest["script"], principal: Principal): void {
    const { sandboxes, sessions, native } = this.#services;

    if (engine === "native") native.checkRoom();
    else sandboxes.poolFor(language, principal).checkRoom();
    if (session !== undefined) sessions.checkRoom();
  }
}
