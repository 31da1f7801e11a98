import type { Journal } from "../journal/journal.ts";
import { isFinal, isWaiting, type RunRow } from "../journal/run_index.ts";
import type { RunLog } from "../journal/run_log.ts";
import { type Answers, answerToPrompt } from "../journal/waits.ts";
import { ToolError } from "../lib/errors.ts";
import { LANGUAGES } from "../process/frames.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { Answer, PromptHandler } from "../tool/prompt.ts";
import type { Registry } from "../tool/registry.ts";
import type { Principal } from "../tool/scope.ts";
import { progressOf, readRequest, Recording, resumption, scriptAsRun } from "./recording.ts";
import { Replay } from "./replay.ts";
import type { Listeners, Runner, StartedRun } from "./runner.ts";
import { hasOutsideState, type RunResult } from "./script.ts";

export interface ResumeOptions extends Listeners {
  /** Who is resuming. The run gets only the tools that both this principal and the original run have. */
  principal: Principal;
  /** Answers prompts, unless the run was started to wait in the journal, in which case it does so again. */
  onPrompt?: PromptHandler;
  retry?: boolean;
}

/** The machine on which a stored run worked: the remote backend that its request names, or else this machine. */
export type MachineOfRun = (owner: string, workspace: string, remoteBackend?: string) => MachineInfo;

/** The run is not in a state that allows what was asked. */
export class ConflictError extends ToolError {
  constructor(message: string) {
    super("failed", message);
  }
}

/** Resumes, replays, cancels and deletes the runs in the journal, whichever process started them. */
export class RunControl {
  readonly #journal: Journal;
  readonly #runner: Runner;
  readonly #registry: Registry;
  readonly #machineOfRun: MachineOfRun;

  constructor(journal: Journal, runner: Runner, registry: Registry, machineOfRun: MachineOfRun) {
    this.#machineOfRun = machineOfRun;
    this.#journal = journal;
    this.#runner = runner;
    this.#registry = registry;
  }

  /** Another owner's run is `not_found`. */
  find(id: string, owner?: string): RunRow {
    return ownedBy(owner, id, this.#journal.index.find(id));
  }

  /** Removes a run that has ended, with its folder. */
  delete(id: string, owner?: string): Promise<void> {
    return this.#journal.delete(id, (run) => checkDeletable(ownedBy(owner, id, run)));
  }

  /** Call before `resume` and `decide`. Throws, and changes nothing, if the run's machine is down or has changed. */
  async prepareToResume(run: RunRow, signal = new AbortController().signal): Promise<void> {
    checkNotUnrepeatable(run);
    await this.reachMachine(run, signal);
  }

  /** Connects to the run's machine. Throws if it is down, or if the config now leads to another. */
  async reachMachine(run: RunRow, signal = new AbortController().signal): Promise<void> {
    const { workspace, remote } = readRequest(this.#journal.index, run);
    if (!remote || run.host !== null) return;

    const machine = this.#machineOfRun(run.owner, workspace, remote.backend).remote!;
    if (machine.address !== remote.address) {
      throw new ConflictError(
        `The run began on ${remote.backend} with ${remote.address}, and the config now leads elsewhere. Put it back, or cancel the run.`,
      );
    }
    await machine.reach(signal);
  }

  /** Runs the script again, answering from the journal as far as that goes. */
  async resume(run: RunRow, options: ResumeOptions): Promise<StartedRun> {
    const { id } = await this.release(run, options.signal);
    return await this.#journal.whenUnlocked(() => this.#resume(this.find(id), options), options.signal);
  }

  /** Has a waiting run give up its process now, if it can. Any other run is left as it is. */
  async release(run: RunRow, signal?: AbortSignal): Promise<RunRow> {
    const canRelease = () => run.host !== null && isWaiting(run.status) && progressOf(run).isRestorable;
    if (canRelease()) await this.#journal.whenUnlocked(() => this.#journal.requestRelease(run.number), signal);

    while (canRelease() && !signal?.aborted) {
      await this.#journal.changed(run.number, signal);
      run = this.find(run.id);
    }
    return run;
  }

  #resume(run: RunRow, options: ResumeOptions): StartedRun {
    if (run.host !== null) throw new ConflictError(`The run is still ${run.status}. Wait for it, or cancel it.`);
    this.#checkRepeatable(run);

    const { obstacle, needsRetry, retakeFrom } = resumption(this.#journal.index, run);
    if (obstacle) throw new ConflictError(obstacle);
    if (needsRetry && !options.retry) {
      throw new ConflictError("The run ended on a call whose outcome is unknown. It can be resumed only with retry.");
    }

    const started = this.#claimAndResume(run, options, { retakeFrom });
    if (!started) throw new ConflictError("Someone else has just resumed the run.");
    return started;
  }

  decide(run: RunRow, prompt: string, answer: Answer, options: ResumeOptions): Promise<void> {
    const checkOpen = ({ number }: RunRow) => {
      const isOpen = this.#journal.waits.promptsOf(number).some(({ id }) => id === prompt);
      if (!isOpen) throw new ConflictError("That approval has been decided already.");
    };
    return this.answer(run, answerToPrompt(prompt, answer), checkOpen, options);
  }

  /**
   * Stores answers for a run. If no process holds the run, this one resumes it, in the same transaction. `checkOpen`
   * throws if the run cannot take them.
   */
  async answer(run: RunRow, answers: Answers, checkOpen: (run: RunRow) => void, options: ResumeOptions): Promise<void> {
    const journal = this.#journal;
    const attempt = () => {
      run = this.find(run.id);
      checkNotUnrepeatable(run);
      checkOpen(run);

      return run.host === null
        ? this.#claimAndResume(run, options, { provided: () => journal.waits.answer(answers) })
        : journal.answer(run.number, answers);
    };

    // The run's process may be in the middle of letting go of it.
    while (!await journal.whenUnlocked(attempt)) await journal.changed(run.number);
  }

  /** Runs the script against its journal alone. Nothing is called and nothing is recorded. */
  async replay(run: RunRow, { signal, onOutput }: Listeners): Promise<RunResult> {
    this.#checkRepeatable(run);
    if (progressOf(run).hasFiles) run = await this.release(run, signal);
    if (run.host !== null && progressOf(run).hasFiles) {
      throw new ConflictError(`The run is still ${run.status}, and has its record of files in use. Wait for it.`);
    }
    if (progressOf(run).hasFiles) await this.reachMachine(run, signal);

    const request = readRequest(this.#journal.index, run);
    const machine = this.#machineOfRun(run.owner, request.workspace, request.remote?.backend);
    const replay = new Replay(new Recording(this.#journal.index, run));
    return await this.#runner.replayOffline(request, { id: run.id, machine, replay, onOutput }, signal);
  }

  /** Resolves once the run has ended. A run that has already ended is left as it is. */
  async cancel(run: RunRow, signal?: AbortSignal): Promise<RunRow> {
    // Clients resume a run that lost its server, unless it is marked as cancelled.
    if (run.status === "interrupted") await this.#journal.whenUnlocked(() => this.#journal.requestCancel(run.number));

    // A run may stop for approval just as it is asked to end.
    while (!isFinal(run.status) && !signal?.aborted) {
      await this.#journal.whenUnlocked(() => this.#journal.requestCancel(run.number));
      if (this.find(run.id).host !== null) await this.#journal.changed(run.number, signal);
      run = this.find(run.id);
    }
    return run;
  }

  /** Waits until the run has ended or waits for an answer, or until `signal` aborts. */
  async settled({ id, number }: RunRow, signal?: AbortSignal): Promise<RunRow> {
    while (true) {
      const run = this.find(id);
      // A run that is waiting in another process keeps its status for a moment after it has been answered.
      const isAsking = run.status === "awaiting_approval"
        ? this.#journal.waits.promptsOf(number).length > 0
        : run.status === "awaiting_tool_results" && this.#journal.waits.openCallsOf(number).length > 0;
      if (run.host === null || isAsking || signal?.aborted) return run;

      await this.#journal.changed(number, signal);
    }
  }

  #claimAndResume(
    run: RunRow,
    options: ResumeOptions,
    how: { retakeFrom?: number; provided?: () => boolean },
  ): StartedRun | undefined {
    const { index } = this.#journal;
    const { signal, onOutput, retry = false } = options;
    this.#runner.active.checkOpen();

    const request = readRequest(index, run);
    const enabled = this.#registry.narrow(options.principal.enabled, request.toolsets);
    const machine = this.#machineOfRun(run.owner, request.workspace, request.remote?.backend);
    const principal = { ...options.principal, owner: run.owner, workspace: request.workspace, machine, enabled };
    const onPrompt = request.suspends ? undefined : options.onPrompt;

    const open = this.#journal.waits.promptsOf(run.number);
    // Call 0 is the start of the run itself, and needs no tool.
    const lacking = open.find(({ call, tool }) =>
      call !== 0 && !enabled.tools.has(tool) && !request.caller_tools?.some(({ name }) => name === tool) &&
      !this.#registry.sources.mayOffer(enabled, tool)
    );
    if (lacking) {
      throw new ConflictError(
        `The run is waiting to call ${lacking.tool}, which is not enabled here. Enable it, or cancel the run.`,
      );
    }

    const log = this.#journal.claim(run, how.provided);
    if (!log) return undefined;

    const replay = this.#replayOfClaimed(run, log, how.retakeFrom);
    if (how.retakeFrom !== undefined) log.append("retake", 0, String(how.retakeFrom));

    const context = { principal, onPrompt, signal, onOutput };
    return this.#runner.resume(log, request, context, { replay, retry, withdrawn: open });
  }

  /** The journal is read after the claim, when no other process can add to it. If that fails, the run is released. */
  #replayOfClaimed(run: RunRow, log: RunLog, retakeFrom?: number): Replay {
    try {
      return new Replay(new Recording(this.#journal.index, this.find(run.id), retakeFrom));
    } catch (error) {
      const progress = progressOf(run);
      log.getProgress = () => ({ status: "interrupted", toolCalls: run.tool_calls, seconds: run.seconds, progress });
      log.close("interrupted");
      throw error;
    }
  }

  #checkRepeatable(run: RunRow): void {
    checkNotUnrepeatable(run);

    const script = scriptAsRun(this.#journal.index, run);
    if (!hasOutsideState(script)) return;
    if (!LANGUAGES.some((language) => language === run.language)) {
      const { not_repeatable_reason } = readRequest(this.#journal.index, run);
      throw new ConflictError(not_repeatable_reason ?? `The run was not a script, but a ${run.language} task.`);
    }

    const why = script.engine === "native"
      ? "on the native engine, and what it did there is"
      : "in a session, whose variables are";
    throw new ConflictError(`The run was ${why} not in the journal. Start a new run.`);
  }
}

/** Throws for a run that the journal has marked as `unrepeatable`. */
export function checkNotUnrepeatable({ unrepeatable }: RunRow): void {
  if (unrepeatable !== null) throw new ConflictError(unrepeatable);
}

function ownedBy(owner: string | undefined, id: string, run?: RunRow): RunRow {
  if (run && (owner === undefined || run.owner === owner)) return run;

  throw new ToolError(
    "not_found",
    `No run has the id ${JSON.stringify(id.slice(0, 100))}. List the runs to see their ids.`,
  );
}

function checkDeletable({ status, host, needs_rollback }: RunRow): void {
  if (status === "awaiting_approval") {
    throw new ConflictError("The run awaits approval. Cancel it, or answer it and let it end, and then delete it.");
  }
  if (host !== null || status === "awaiting_tool_results") {
    throw new ConflictError(`The run is still ${status}. Cancel it, or wait for it to end, and then delete it.`);
  }
  if (needs_rollback) {
    throw new ConflictError(
      "The run's changes have yet to be rolled back, and deleting it would lose the earlier files. Undo it first.",
    );
  }
}
