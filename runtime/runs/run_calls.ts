import type { Reply } from "../sandbox/run_channel.ts";
import { callJson, type Dispatcher } from "../dispatch.ts";
import type { RunLog } from "../journal/run_log.ts";
import { untilAborted } from "../lib/async.ts";
import { ToolError } from "../lib/errors.ts";
import { parseJson, stringifyJson } from "../lib/json.ts";
import type { Scope } from "../tool/scope.ts";
import type { Bridge, BridgeConnection, BridgedRun } from "./bridge.ts";
import type { Deadline } from "./deadline.ts";
import { type RecordedCall, RETRY_HINT } from "./recording.ts";
import { DivergenceError, type Replay } from "./replay.ts";
import type { LiveRun, RunFiles } from "./run_files.ts";
import { READ_STDIN } from "./stdin.ts";

/** The recording has no answer, and a replay may not make the call. */
class EndOfRecordingError extends ToolError {}

interface RunCallsOptions {
  bridge: Bridge;
  dispatcher: Dispatcher;
  /** The most calls that a script may make. 0 means no limit. */
  limit: number;
  deadline: Deadline;
  files: RunFiles;
  live?: LiveRun;
  replay?: Replay;
  /** Called with an error that must end the run, even if the script would catch it. */
  onFatal(error: ToolError): void;
}

/** Answers a run's calls: from the journal if it has the answer, and otherwise through the dispatcher. */
export class RunCalls implements BridgedRun, Disposable {
  made = 0;
  readonly #options: RunCallsOptions;
  readonly #connection: BridgeConnection;
  readonly #signals = new Map<number, AbortSignal>();
  readonly #inFlight = new Set<Promise<Reply>>();
  /** How many times the script has been told of unknown outcomes. Concurrent calls count once. */
  #unknowns = 0;
  /** How many of the calls in flight wait for someone's answer. */
  #waiting = 0;
  #checkpoint?: Promise<void>;

  constructor(options: RunCallsOptions) {
    this.#options = options;
    this.#connection = options.bridge.connect(this);
  }

  /** Whether any call is in flight that does not wait for someone's answer. */
  get isWorking(): boolean {
    return this.#inFlight.size > this.#waiting;
  }

  /** Hands a script's frame to the bridge, which calls `callTool`. Never rejects. */
  async fromScript(id: number, frame: string, signal: AbortSignal): Promise<Reply> {
    this.#signals.set(id, signal);
    const reply = this.#connection.call(id, frame);
    this.#inFlight.add(reply);

    try {
      return await reply;
    } finally {
      this.#signals.delete(id);
      this.#inFlight.delete(reply);
    }
  }

  /** For a run that has no script. It is never replayed. */
  async fromHost(tool: string, args: unknown, scope: Scope, signal: AbortSignal): Promise<unknown> {
    const { dispatcher, live } = this.#options;
    const call = { id: ++this.made, tool, args, fromScript: false, scope, log: live!.log, signal };
    return parseJson(await dispatcher.dispatch(call));
  }

  callTool(id: number, tool: string, args: unknown): Promise<string> {
    const signal = this.#signals.get(id)!;

    return this.#answer(id, tool, args, signal).catch((error) => {
      if (error instanceof DivergenceError || error instanceof EndOfRecordingError) this.#options.onFatal(error);
      else if (tool === READ_STDIN && !signal.aborted) this.#options.onFatal(error);
      throw error;
    });
  }

  /** Counts a call as waiting for someone's answer, until the result is disposed of. */
  startWaiting(): Disposable {
    const { deadline, live } = this.#options;
    const pause = deadline.pauseWhileBlocked();
    this.#waiting++;
    live!.scope.waitingCalls++;

    return {
      [Symbol.dispose]: () => {
        this.#waiting--;
        live!.scope.waitingCalls--;
        pause[Symbol.dispose]();
      },
    };
  }

  /** Waits for the calls of a script that has ended. */
  async settle(): Promise<void> {
    this.#options.replay?.abandon();
    await Promise.all(this.#inFlight);
  }

  [Symbol.dispose](): void {
    this.#connection[Symbol.dispose]();
  }

  async #answer(id: number, tool: string, args: unknown, signal: AbortSignal): Promise<string> {
    const { dispatcher, live, replay } = this.#options;

    if (!dispatcher.isInternalTool(tool)) this.#count();

    const recorded = replay?.match(id, tool, args);
    if (replay && recorded?.outcome) return replay.outcomeAt(recorded.outcome);
    if (replay) await replay.caughtUp;

    if (!live) {
      // The script ended without this call's answer, so it abandoned the call, and will do so again.
      if (recorded && replay?.recording.hasEnded) await untilAborted(new Promise(() => {}), signal);

      signal.throwIfAborted();
      throw new EndOfRecordingError("failed", `The journal ends here: it has no answer to call ${id}, to ${tool}.`);
    }
    const leftover = recorded ? undefined : replay?.takeLeftover(tool, args);
    if (replay && leftover) return reuse(id, callJson(tool, args), leftover, replay, live.log);

    const isFromBefore = recorded !== undefined && recorded.first < (replay?.recording.lastUnknown ?? 0);
    const unknownsBefore = isFromBefore ? -1 : recorded ? 0 : this.#unknowns;

    // A call to the caller's tool is never in doubt: it keeps its id, and the caller knows whether it has made it.
    const isInDoubt = recorded?.began && !live.callerTools?.has(tool);

    try {
      if (isInDoubt && !live.retry && !signal.aborted) throw unknownOutcome(id, tool, live.log);
      return await this.#dispatch(id, tool, args, live, signal);
    } catch (error) {
      if (error instanceof ToolError && error.code === "outcome_unknown") await this.#noteUnknown(unknownsBefore);
      throw error;
    }
  }

  #dispatch(id: number, tool: string, args: unknown, live: LiveRun, signal: AbortSignal): Promise<string> {
    const { dispatcher, files } = this.#options;
    const { log, scope, held, scriptMarker } = live;
    const callerTool = live.callerTools?.get(tool);

    return dispatcher.dispatch({
      id,
      tool,
      callerTool,
      args,
      fromScript: true,
      scriptMarker,
      scope,
      log,
      signal,
      onWait: () => this.startWaiting(),
      onBegin: held && !callerTool ? () => held.calls.begin(id, signal) : undefined,
      onQuestion: held && (() => held.calls.beginQuestion()),
      beforeCommand: () => files.beforeCommand(),
    });
  }

  /** A retry rewinds the script to this point, so its files need a checkpoint here. */
  async #noteUnknown(unknownsBefore: number): Promise<void> {
    if (unknownsBefore === this.#unknowns) {
      this.#unknowns++;
      this.#checkpoint = this.#options.files.checkpoint();
    }
    await this.#checkpoint;
  }

  #count(): void {
    const { limit } = this.#options;

    if (limit > 0 && this.made >= limit) {
      const hint = "Split the work over several runs, or raise code_execution.max_tool_calls.";
      throw new ToolError("limit_exceeded", `This run has made its ${limit} tool calls. ${hint}`);
    }
    this.made++;
  }
}

/** Answers a call with the outcome of an identical earlier one, and journals that under the new id. */
function reuse(id: number, call: string, { first, outcome }: RecordedCall, replay: Replay, log: RunLog): string {
  const { kind, data } = replay.recording.read(outcome!);

  log.append("call", id, call);
  log.append("reuse", id, String(first));
  log.append("effect", id);
  log.append(kind === "result" ? "result" : "failure", id, data);
  return replay.outcomeAt(outcome!);
}

function unknownOutcome(id: number, tool: string, log: RunLog): ToolError {
  const code = "outcome_unknown";
  const message =
    `The run stopped while this call to ${tool} was under way, so it may or may not have had its effect. ` +
    `Check whether it did; to make the call again, ${RETRY_HINT}.`;

  log.append("failure", id, stringifyJson({ code, message }));
  return new ToolError(code, message);
}
