import type { Progress } from "../journal/entry.ts";
import type { Question } from "../journal/open_questions.ts";
import type { RunProgress } from "../journal/run_log.ts";
import { CappedOutput } from "../lib/capped_output.ts";
import { messageOf, ProcessDiedError, ToolError } from "../lib/errors.ts";
import { stringifyJson } from "../lib/json.ts";
import { MIB } from "../lib/limits.ts";
import type { Secrets } from "../lib/secrets.ts";
import { addOwnedTempPaths, ownedTempPaths } from "../policy/temporary_paths.ts";
import type { Tenant } from "../sandbox/pool.ts";
import type { OutputStream, Reply, ScriptHost, ScriptOutcome } from "../sandbox/run_channel.ts";
import { DiedIdleError, type Sandbox } from "../sandbox/sandbox.ts";
import type { Sandboxes } from "../sandbox/sandboxes.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { Bridge } from "./bridge.ts";
import type { CodeExecutionConfig } from "./config.ts";
import { Deadline } from "./deadline.ts";
import { NATIVE_INTENT, type NativeRuns } from "./native/native_runs.ts";
import type { RunRequest } from "./recording.ts";
import { DivergenceError, type Replay } from "./replay.ts";
import { EndOfRecordingError, RunCalls } from "./run_calls.ts";
import { type FileDeps, type Live, RunFiles } from "./run_files.ts";
import type { OutputListener } from "./run_output.ts";
import { INTERRUPTED, outcomeOf, resultOf, type RunOutcome, type RunResult, type ScriptRequest } from "./script.ts";
import type { Sessions, SessionState } from "./sessions.ts";
import { Transcript } from "./transcript.ts";

/** Several times what a well-behaved guest sends. Readings past it are not kept, and a resume may then diverge. */
const MAX_CLOCK_CHARS = 16 * MIB;

/** A traceback is held to the cap on output, but is given at least this. */
const MIN_ERROR_BYTES = 50_000;

/** The tools whose names a run needs. The kernel knows no tool, so it is told these. */
export interface ToolNames {
  /** The tool that runs a script. Rules and error messages call a run by this name. */
  runScript: string;
  /** A script gets a temporary folder only if this tool is enabled. */
  writeFile: string;
}

export interface RunServices extends FileDeps {
  toolNames: ToolNames;
  config: CodeExecutionConfig;
  sandboxes: Sandboxes;
  sessions: Sessions;
  native: NativeRuns;
  bridge: Bridge;
  secrets: Secrets;
}

export interface RunOptions {
  id: string;
  request: RunRequest;
  machine: MachineInfo;
  tenant: Tenant;
  live?: Live;
  replay?: Replay;
  /** What the gate is shown of a native script, unless it has admitted it already. */
  asked?: ScriptRequest;
  isAdmitted?: boolean;
  onOutput?: OutputListener;
}

/** One go at a script, from the queue to its result, or to the question that it stops for. */
export class Run implements ScriptHost {
  /** What the run has stopped to ask, if it has. */
  question?: Question;
  readonly files: RunFiles;

  readonly #services: RunServices;
  readonly #options: RunOptions;
  readonly #transcript: Transcript;
  readonly #deadline: Deadline;
  readonly #calls: RunCalls;
  /** Aborted with the run's `RunOutcome`. */
  readonly #stop = new AbortController();
  readonly #inFlight = new Set<Promise<Reply>>();
  readonly #began = performance.now();
  #hasBegun = false;
  #clockChars = 0;
  #crash?: Progress["crash"];
  #attachFiles?: () => void;

  constructor(services: RunServices, options: RunOptions) {
    this.#services = services;
    this.#options = options;
    const { config, dispatcher } = services;
    const { id, request, machine, live, replay, onOutput } = options;

    const seconds = request.script.timeout ?? config.timeout;
    const overdue = `The script was stopped at its time limit of ${seconds} s. Do less in one run, or raise timeout.`;
    this.#deadline = new Deadline(seconds * 1000, () => this.#fail(new ToolError("timeout", overdue)));

    const shared = { deadline: this.#deadline, live, replay };
    const stop = (error: ToolError) => this.#stopFor(error);
    this.files = new RunFiles(services, { ...shared, id, request, machine, signal: this.#stop.signal, stop });
    this.#calls = new RunCalls({ ...shared, dispatcher, limit: config.max_tool_calls, files: this.files });

    this.#transcript = new Transcript({
      maxBytes: config.max_output_bytes,
      before: live && replay?.recording.progress,
      log: live?.log,
      listener: onOutput && this.#guarded(onOutput),
    });

    if (live) live.log.getProgress = () => this.#standing();
    if (live?.suspension) live.suspension.onSettled = (question) => this.#suspend(question);
  }

  /** However the script ends, that is a result. */
  async execute(): Promise<RunResult> {
    const ending = await this.#reachEnd();
    this.#options.replay?.abandon();
    await Promise.all(this.#inFlight);

    const printed = this.#transcript.end();
    const { toolCalls, seconds } = this.#standing();
    return resultOf(this.#options.id, ending, { ...printed, tool_calls_made: toolCalls, duration_seconds: seconds });
  }

  interrupt(): void {
    this.#stop.abort(INTERRUPTED);
  }

  print(stream: OutputStream, bytes: Uint8Array): void {
    this.#transcript.write(stream, bytes);
  }

  recordClock(readings: string): void {
    this.#clockChars += readings.length;
    if (this.#clockChars <= MAX_CLOCK_CHARS) this.#options.live?.log.append("clock", 0, readings);
  }

  attachFiles(): void {
    this.#attachFiles?.();
  }

  async commit(): Promise<void> {
    const { log } = this.#options.live ?? {};

    try {
      if (!log?.isDeferred) await log?.commit(this.#stop.signal);
    } catch (error) {
      this.#fail(ToolError.from(error));
    }
  }

  async call(id: number, request: string, signal: AbortSignal): Promise<Reply> {
    const callTool = (tool: string, args: unknown) =>
      this.#calls.answer(id, tool, args, signal).catch((error) => {
        // A script could catch these, and must not go on.
        if (error instanceof DivergenceError || error instanceof EndOfRecordingError) this.#fail(error);
        throw error;
      });

    this.#transcript.flush();
    const reply = this.#services.bridge(request, { callTool });
    this.#inFlight.add(reply);
    return await reply.finally(() => this.#inFlight.delete(reply));
  }

  hasFired(timer: number): boolean {
    return this.#options.replay?.wasDelivered(timer) ?? false;
  }

  deliver(id: number, send: () => void): void {
    const { replay, live } = this.#options;
    if (this.#stop.signal.aborted) return;

    const due = replay && !replay.isCaughtUp ? replay.offer(id, send) : [[id, send] as const];
    for (const [fresh, sendFresh] of due) {
      live?.log.append("delivery", fresh);
      sendFresh();
    }
  }

  async #reachEnd(): Promise<RunOutcome> {
    const { signal } = this.#stop;
    const { request: { script, workspace }, tenant } = this.#options;
    const { language, engine, session: name, reset = false } = script;
    const { sandboxes, sessions } = this.#services;

    const onLost = (reason: string) => {
      const session = `session ${JSON.stringify(name)}`;
      const notice = `[The variables of ${session} were lost, because ${reason}. It starts empty.]\n`;
      this.print("stderr", new TextEncoder().encode(notice));
    };

    try {
      if (engine === "native") return await this.#runNatively();
      if (this.#options.replay) await this.files.rewind();

      return name === undefined
        ? await sandboxes.poolFor(language, tenant).use(tenant, signal, this.#runIn)
        : await sessions.use({ name, language, tenant, workspace, reset, signal, onLost }, this.#runIn);
    } catch (error) {
      this.#stopFor(error instanceof ToolError ? error : ToolError.from(error));
      return signal.reason as RunOutcome;
    }
  }

  #runIn = async (sandbox: Sandbox, session?: SessionState): Promise<RunOutcome> => {
    const { request, live, replay } = this.#options;
    const { script: { language, code, inputs = {}, atomic }, seed, workspace, remote, home } = request;

    // A session's temporary files are its own from run to run, whatever scope each run has.
    const temporaryFolder =
      (session ? session.temporaryFolder ??= request.temporary_folder : request.temporary_folder) ??
        undefined;
    if (live && session) addOwnedTempPaths(live.scope, session.temporaryPaths);

    const job = {
      language,
      code,
      inputs: stringifyJson(inputs),
      seed,
      workspace: remote?.workspace ?? workspace,
      home,
      temporaryFolder,
      keep: session !== undefined,
      clock: replay?.recording.clock ?? [],
      memoryBytes: this.#services.sandboxes.memoryBytes,
      maxParallelCalls: request.max_parallel_calls,
    };

    const { channel, pid, ended } = sandbox;
    this.#attachFiles = channel === undefined
      ? undefined
      : () => this.files.attempt.attach({ channel, pid, ended }, temporaryFolder);

    let outcome: ScriptOutcome | undefined;
    try {
      using _clock = this.#begin();
      outcome = await sandbox.run(job, this, this.#stop.signal);
    } catch (error) {
      // A verdict on a file may be waiting for an answer, and must be given up before the files can be.
      if (!(error instanceof DiedIdleError) && error instanceof ToolError) this.#stopFor(error);
      throw error;
    } finally {
      if (live && session) session.temporaryPaths = ownedTempPaths(live.scope);
      // Before the sandbox is given back, or this run's record would get the next run's operations.
      await this.files.attempt.detach(job.keep && outcome !== undefined && !(atomic && outcome.error !== null));
    }

    if (replay) await this.#checkAgainst(replay);
    return this.#outcomeOf(outcome);
  };

  async #runNatively(): Promise<RunOutcome> {
    const { request: { script, max_parallel_calls }, asked = script, isAdmitted, live } = this.#options;
    const { dispatcher, native, toolNames } = this.#services;
    const { signal } = this.#stop;
    if (!live) throw new ToolError("failed", "A native script cannot be replayed.");

    const { scope, log } = live;
    const job = { code: script.code, inputs: stringifyJson(script.inputs ?? {}), maxParallelCalls: max_parallel_calls };
    const admit = async () => {
      const proposal = { tool: toolNames.runScript, args: asked, intent: NATIVE_INTENT };
      if (!isAdmitted) await dispatcher.admitRun(proposal, { scope, log, signal });
      await this.files.beforeCommand();
    };

    return this.#outcomeOf(await native.run(job, { host: this, scope, signal, admit, onBegin: () => this.#begin() }));
  }

  #begin(): Disposable {
    this.#hasBegun = true;
    return this.#deadline.run();
  }

  #outcomeOf(outcome: ScriptOutcome): RunOutcome {
    return {
      status: outcome.error === null ? "success" : "error",
      ...outcome,
      error: outcome.error && this.#capped(outcome.error),
    };
  }

  /** A script can end before the bridge has read its last calls, and those must match the journal too. */
  async #checkAgainst(replay: Replay): Promise<void> {
    replay.abandon();
    await Promise.all(this.#inFlight);

    this.#stop.signal.throwIfAborted();
    replay.checkComplete();
  }

  #capped(text: string): string {
    const output = new CappedOutput(Math.max(this.#services.config.max_output_bytes, MIN_ERROR_BYTES));
    output.write(new TextEncoder().encode(text));
    return output.text();
  }

  #status(): RunProgress["status"] {
    if (this.#options.live?.standby?.isWaiting) return "awaiting_approval";
    return this.#hasBegun ? "running" : "queued";
  }

  #standing(): RunProgress {
    const { live, replay } = this.#options;
    const earlier = (live && replay?.recording.totals) ?? { seconds: 0, tool_calls: 0 };

    return {
      status: this.#status(),
      toolCalls: Math.max(this.#calls.made, earlier.tool_calls),
      seconds: Math.round(earlier.seconds * 1e6 + (performance.now() - this.#began) * 1000) / 1e6,
      progress: {
        ...this.#transcript.progress,
        state: [...live?.scope.state ?? []],
        outsideState: live?.scope.outsideState,
        ...this.files.progress,
        crash: this.#crash,
      },
    };
  }

  #suspend(question: Question): void {
    if (this.#stop.signal.aborted) return;

    this.question = question;
    this.#stop.abort({ status: "awaiting_approval", result: null, error: null, error_code: null } satisfies RunOutcome);
  }

  /** Ends the run for a reason outside the script. If that is a killed process, it can be resumed. */
  #stopFor(error: ToolError): void {
    if (this.#stop.signal.aborted) return;

    if (error instanceof ProcessDiedError) this.#crash = "resumable";
    else if (error.code === "outcome_unknown") this.#crash = "needs retry";
    this.#fail(error);
  }

  #fail(error: ToolError): void {
    this.#stop.abort(outcomeOf(error));
  }

  #guarded(listener: OutputListener): OutputListener {
    return (text, stream) => {
      Promise.try(listener, text, stream).catch((error) => {
        this.#fail(new ToolError("failed", `The output could not be passed on: ${messageOf(error)}`));
      });
    };
  }
}
