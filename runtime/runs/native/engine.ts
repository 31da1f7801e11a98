import { ToolError } from "../../lib/errors.ts";
import { stringifyJson } from "../../lib/json.ts";
import { addOwnedTempPaths, ownedTempPaths } from "../../policy/temporary_paths.ts";
import type { ScriptOutcome } from "../../sandbox/run_channel.ts";
import { tenantOf } from "../../tool/scope.ts";
import type { Intent } from "../../tool/tool.ts";
import { type EngineDeps, reportLostSession } from "../engines.ts";
import type { RunRequest } from "../recording.ts";
import type { Engine, Run } from "../run.ts";
import type { ScriptRequest } from "../script.ts";
import type { NativeSession } from "../sessions.ts";
import { callLimitsOf } from "../waits/call_limits.ts";
import { changeRecorder } from "./change_recorder.ts";
import { exportSession } from "./export_session.ts";
import type { NativeJob, NativeRun } from "./native_engine.ts";

export const NATIVE_INTENT: Intent = { effects: ["execute"], opaque: true };

interface NativeRequest extends RunRequest {
  environment: Pick<NativeJob, "isManaged" | "hasPackages">;
}

/** Runs a script outside the sandbox. `toJudge` is what the policy is shown, unless it has admitted the script already. */
export function nativeEngine(
  deps: EngineDeps,
  given: RunRequest,
  toJudge: ScriptRequest | undefined,
  environment: NativeRequest["environment"],
): Engine {
  const request = { ...given, environment };
  const { sessions, dispatcher, toolNames } = deps;
  const { script: { language, session: name, reset = false }, workspace } = request;

  return async (run) => {
    const { signal, live } = run;
    if (!live) throw new ToolError("failed", "A native script cannot be replayed.");

    const { scope, log, scope: { principal, machine: { remote } } } = live;
    const admit = async () => {
      const proposed = { tool: toolNames.runScript, args: toJudge, intent: intentOf(deps, request) };
      if (toJudge) await dispatcher.admitRun(proposed, { scope, log, signal });
    };
    if (name === undefined) return await runNatively(deps, run, request, admit);

    // A script that is denied does not touch its session.
    await admit();
    const { isManaged } = environment;
    const onLost = (reason: string) => reportLostSession(run, name, reason);
    const connection = remote && !remote.isContained ? remote.address : undefined;
    return await sessions.useNative(
      { name, language, tenant: tenantOf(principal), workspace, reset, signal, onLost, connection, isManaged },
      (session) => runInSession(deps, run, request, session),
    );
  };
}

/** A script that did not ask for this engine must not get past a rule about files unnoticed. */
function intentOf({ dispatcher }: EngineDeps, { environment }: NativeRequest): Intent {
  const rule = environment.isManaged ? dispatcher.gate.ruleAboutFiles : undefined;
  if (!rule) return NATIVE_INTENT;

  return { ...NATIVE_INTENT, risk: `It needs the native engine, where ${rule.name} cannot be applied to its files.` };
}

async function runInSession(deps: EngineDeps, run: Run, request: NativeRequest, session: NativeSession) {
  const { state, interpreter, inSandbox, keep } = session;
  const { scope } = run.live!;

  // A session keeps its temporary files from run to run, although each run may have its own scope.
  const temporary_folder = state.temporaryFolder ??= request.temporary_folder;
  addOwnedTempPaths(scope, state.temporaryPaths);

  const place: NativeRun["session"] = { interpreter, keep };
  const takeVariables = async () => {
    const placement = { session: state, memoryBytes: deps.sandboxes.memoryBytes, npm: deps.npm };
    place.moved = await inSandbox?.((sandbox) => exportSession(run, request, { ...placement, sandbox }));
  };

  try {
    return await runNatively(deps, run, { ...request, temporary_folder }, takeVariables, place);
  } finally {
    state.temporaryPaths = ownedTempPaths(scope);
  }
}

/** `prepare` is awaited before the run waits for its turn on the engine. */
function runNatively(
  { native }: EngineDeps,
  run: Run,
  request: NativeRequest,
  prepare: () => Promise<void>,
  session?: NativeRun["session"],
): Promise<ScriptOutcome> {
  const { script } = request;
  const { signal } = run;
  const { scope, scope: { machine } } = run.live!;

  const job: NativeJob = {
    code: script.code,
    scriptPath: request.script_path,
    hasStdin: request.has_stdin,
    inputs: stringifyJson(script.inputs ?? {}),
    ...callLimitsOf(request),
    keep: session !== undefined,
    scoring: request.scoring,
    isAtomic: script.atomic === true,
    timeZone: machine.remote && request.time_zone,
    temporaryFolder: request.temporary_folder ?? undefined,
    ...request.environment,
  };

  const onChange = changeRecorder(run, request);

  let isComputing = true;
  const onActivity = (isActive: boolean) => void (isComputing = isActive);
  const onBegin = () => run.startClock(() => isComputing);
  return native.run(job, { host: run.host, scope, signal, prepare, onActivity, onChange, onBegin, session });
}
