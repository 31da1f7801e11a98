import type { Dispatcher } from "../dispatch.ts";
import { ToolError } from "../lib/errors.ts";
import { stringifyJson } from "../lib/json.ts";
import { addOwnedTempPaths, ownedTempPaths } from "../policy/temporary_paths.ts";
import type { NpmOptions } from "../sandbox/npm/npm_imports.ts";
import type { Preload } from "../sandbox/preloaded.ts";
import type { ScriptHost, ScriptOutcome } from "../sandbox/run_channel.ts";
import { DiedIdleError, type Sandbox } from "../sandbox/sandbox.ts";
import type { Sandboxes, Tenant } from "../sandbox/sandboxes.ts";
import type { Scope } from "../tool/scope.ts";
import type { NativeRuns } from "./native/native_runs.ts";
import { npmReader } from "./npm_reader.ts";
import type { ScriptPackages } from "./packages/script_packages.ts";
import type { RunRequest } from "./recording.ts";
import type { Engine, Run } from "./run.ts";
import type { Sessions, SessionState } from "./sessions.ts";
import { localTimeZone } from "./time_zone.ts";
import { callLimitsOf } from "./waits/call_limits.ts";

/** The tools whose names a run needs. The kernel knows no tool, so it is told these. */
export interface ToolNames {
  /** The tool that runs a script. Rules and error messages call a run by this name. */
  runScript: string;
  /** A script gets a temporary folder, and a caller may undo a run, only if this tool is enabled. */
  writeFile: string;
}

export interface EngineDeps {
  sandboxes: Sandboxes;
  sessions: Sessions;
  npm: NpmOptions;
  native: NativeRuns;
  packages: ScriptPackages;
  dispatcher: Dispatcher;
  toolNames: ToolNames;
}

/** Runs a script in a clean interpreter of its own, or in its session's. */
export function sandboxEngine(
  { sandboxes, sessions, npm }: EngineDeps,
  request: RunRequest,
  tenant: Tenant,
  { hasPackages, preload }: { hasPackages?: boolean; preload?: Preload } = {},
): Engine {
  const { script: { language, session: name, reset = false }, workspace } = request;

  return async (run) => {
    const { signal } = run;
    if (run.replay) await run.files.rewind();

    const { memoryBytes } = sandboxes;
    if (name === undefined) {
      const runIn = (sandbox: Sandbox, rewind: boolean) =>
        runInSandbox(run, request, { sandbox, rewind, memoryBytes, npm, hasPackages });
      return await sandboxes.use(language, tenant, signal, runIn, preload);
    }

    const onLost = (reason: string) => reportLostSession(run, name, reason);
    return await sessions.use(
      { name, language, tenant, workspace, reset, signal, onLost },
      (sandbox, session) => runInSandbox(run, request, { sandbox, session, memoryBytes, npm, hasPackages }),
    );
  };
}

export function reportLostSession(run: Run, name: string, reason: string): void {
  run.host.printNote(`The variables of session ${JSON.stringify(name)} were lost, because ${reason}. It starts empty.`);
}

/** Where a script runs, and what becomes of that process afterwards. */
export interface Placement {
  sandbox: Sandbox;
  memoryBytes: number;
  npm: NpmOptions;
  session?: SessionState;
  rewind?: boolean;
  hasPackages?: boolean;
  /** Takes the place of the run's own. */
  host?: ScriptHost;
}

export async function runInSandbox(
  run: Run,
  request: RunRequest,
  { sandbox, session, rewind, memoryBytes, npm, hasPackages, host = run.host }: Placement,
): Promise<ScriptOutcome> {
  const { script: { language, code, inputs = {}, atomic }, seed, workspace, remote, home } = request;
  const { live, replay, files } = run;

  // A session keeps its temporary files from run to run, although each run may have its own scope.
  if (session) session.temporaryFolder ??= request.temporary_folder;
  if (session && live) addOwnedTempPaths(live.scope, session.temporaryPaths);
  const temporaryFolder = session?.temporaryFolder ?? request.temporary_folder ?? undefined;

  const job = {
    language,
    code,
    scriptPath: request.script_path,
    hasStdin: request.has_stdin,
    inputs: stringifyJson(inputs),
    seed,
    workspace: remote?.workspace ?? workspace,
    home,
    timeZone: request.time_zone ?? localTimeZone(undefined),
    temporaryFolder,
    keep: session !== undefined,
    rewind,
    hasPackages,
    scoring: request.scoring,
    clock: replay?.recording.clock ?? [],
    memoryBytes,
    ...callLimitsOf(request),
  };

  if (language !== "python") run.host.packageReader = npmReader(npm, run, request.script, session);

  const { channel, pid, ended } = sandbox;
  run.host.attachFiles = () => files.attempt.attach({ channel, pid, ended }, temporaryFolder);

  let outcome: ScriptOutcome | undefined;
  try {
    using _clock = run.startClock(() => sandbox.isComputing());
    return outcome = await sandbox.run(job, host, run.signal);
  } catch (error) {
    // A file operation may be waiting for approval, and must be cancelled before the files can be detached.
    if (!(error instanceof DiedIdleError) && error instanceof ToolError) run.stopFor(error);
    throw error;
  } finally {
    if (session && live) session.temporaryPaths = ownedTempPaths(live.scope);
    // Detach before the sandbox is returned, or this run's record would get the next run's operations.
    await files.attempt.detach(job.keep && outcome !== undefined && !(atomic && outcome.error !== null));
  }
}

/** What host code gets when it takes the place of a run's script. */
export interface HostRun {
  /** Aborts when the run is interrupted. */
  signal: AbortSignal;
  /** Makes a call that is journalled as part of the run. Rejects with a `ToolError`. */
  callTool(tool: string, args: unknown, scope: Scope, signal?: AbortSignal): Promise<unknown>;
  print(text: string): void;
}

/** Runs trusted code in this process, with no limit on its time or its calls. If `work` throws, the run fails. */
export function hostEngine(work: (run: HostRun) => Promise<void>): Engine {
  return async (run) => {
    // The run's own signal has an outcome as its reason, and tools expect an error.
    const cancel = new AbortController();
    run.signal.addEventListener("abort", () => cancel.abort());
    run.markStarted();

    await work({
      signal: cancel.signal,
      callTool: (tool, args, scope, signal = cancel.signal) => run.calls.fromHost(tool, args, scope, signal),
      print: (text) => run.host.print("stdout", new TextEncoder().encode(text)),
    });
    return { result: null, error: null, error_code: null };
  };
}
