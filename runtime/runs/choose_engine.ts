/** Which engine runs a script, and with which packages. The choice is made before the script starts. */

import type { MachineInfo } from "../tool/machine_info.ts";
import { type Principal, tenantOf } from "../tool/scope.ts";
import { type EngineDeps, sandboxEngine } from "./engines.ts";
import { nativeEngine } from "./native/engine.ts";
import type { Needs } from "./packages/needs.ts";
import { runsPytest, startsOwnPython, startsProcesses } from "./packages/python_source.ts";
import type { RunRequest } from "./recording.ts";
import type { Engine, Run } from "./run.ts";
import type { RunSecrets } from "./run_secrets.ts";
import type { ScriptRequest } from "./script.ts";

const DO_WITHOUT = "Use another package, or the standard library.";

/** `toJudge` is the script as rules and approvers are to see it. It is absent if the policy has admitted it already. */
export function scriptEngine(
  deps: EngineDeps & { runSecrets: RunSecrets },
  request: RunRequest,
  principal?: Principal,
  toJudge?: ScriptRequest,
): Engine {
  const { packages, native, sessions, runSecrets, dispatcher } = deps;
  const { script, script: { engine = "auto" }, workspace } = request;
  const tenant = principal ? tenantOf(principal) : { owner: "", group: "replays" };
  const isRemote = request.remote !== undefined;
  const session = script.session === undefined
    ? undefined
    : { name: script.session, language: script.language, tenant, workspace };

  /** Why the script cannot move to the native engine, as advice to a model whose import has failed. */
  function obstacleToMoving({ replay }: Run): string | undefined {
    if (engine === "wasm") return `Leave engine out, so that the script can run on the native engine. ${DO_WITHOUT}`;
    if (!principal || (replay && !replay.recording.isEmpty)) return DO_WITHOUT;

    const reason = native.whyNotEnabled(principal.enabled);
    if (reason) return `The native engine would be needed, but is not enabled: ${reason}. ${DO_WITHOUT}`;

    const rule = dispatcher.gate.ruleAboutFiles;
    if (rule?.verdict !== "deny") return undefined;
    return `The native engine would be needed, and is not chosen because ${rule.name} may be about files, and cannot ` +
      `be applied to them there. If it is about commands, the operator can anchor it at the start. ${DO_WITHOUT}`;
  }

  async function wantsToMove(needs: Needs, signal: AbortSignal): Promise<boolean> {
    if (startsProcesses(script.code) || runsPytest(script.code)) return true;
    if (needs.used.size === 0) return false;

    // Only on the native engine does a child Python get the script's packages.
    return startsOwnPython(script.code, { inline: needs.named.length === 0 }) ||
      await (await packages.sandboxFit()).needsNative(needs, signal);
  }

  async function runNatively(run: Run, needs: Needs, { isManaged } = { isManaged: engine === "auto" }) {
    const hasPackages = isManaged ? needs.hasAny : needs.named.length > 0;
    const environment = isManaged ? "managed" : "own";

    run.engineName = "native";
    run.host.packageReader = packages.readerFor({
      needs,
      environment,
      isRemote,
      advice: DO_WITHOUT,
      pauseClock: () => run.pauseClock(),
      signal: run.signal,
    });
    if (principal) await runSecrets.beforeNative(script, principal.machine, run.signal);

    const judged = toJudge && { ...toJudge, engine: "native" as const };
    return await nativeEngine(deps, request, judged, { isManaged, hasPackages })(run);
  }

  const chooseAndRun: Engine = async (run) => {
    if (script.packages?.length) await packages.approve(run, request);

    if (script.language !== "python") {
      run.engineName = "wasm";
      return await sandboxEngine(deps, request, tenant)(run);
    }

    const needs = packages.needsOf(request);
    if (!session) return await runPython(run, needs);

    const earlier = !script.reset && sessions.stateOf(session)?.packages || [];
    needs.inherit(earlier);
    try {
      return await runPython(run, needs);
    } finally {
      const state = sessions.stateOf(session);
      if (state) state.packages = [...new Set([...earlier, ...needs.installed])];
    }
  };

  async function runPython(run: Run, needs: Needs) {
    const { signal } = run;

    // A session that is on the native engine stays there, with the kind of packages that it began with.
    const kept = session && !script.reset ? sessions.nativeEnvironmentOf(session) : undefined;
    // A batch row shares its sessions with its child agents, which may have fewer tools.
    if (kept && principal) native.check(script, principal.enabled);
    if (engine === "native" || (kept && engine === "auto")) return await runNatively(run, needs, kept);

    let obstacle = obstacleToMoving(run);
    if (!obstacle && await wantsToMove(needs, signal)) {
      if (await isConfined(principal!.machine)) {
        runSecrets.checkScript({ ...script, engine: "native" }, workspace);
        if (!principal!.batch) native.checkRoom(principal!.owner);
        return await runNatively(run, needs);
      }
      obstacle = `The native engine would be needed, and is not chosen because commands are not confined here. ` +
        `Set engine to "native", which asks the user. ${DO_WITHOUT}`;
    }

    const preload = needs.used.size > 0 && script.session === undefined
      ? await (await packages.sandboxFit()).preloadFor(needs, signal)
      : undefined;
    const advice = obstacle ??
      "If the script imports it with a plain import statement, it can run on the native engine.";

    run.engineName = "wasm";
    run.host.packageReader = packages.readerFor({ needs, environment: "sandbox", isRemote, advice, signal });
    return await sandboxEngine(deps, request, tenant, { hasPackages: needs.hasAny, preload })(run);
  }

  // The engine depends on what the session's earlier runs have done.
  return session ? (run) => sessions.inTurn(session, run.signal, () => chooseAndRun(run)) : chooseAndRun;
}

/** A script that did not ask for the native engine gets it only where that gives no more than an unasked command has. */
async function isConfined({ remote, sandbox }: MachineInfo): Promise<boolean> {
  return remote ? remote.isContained : (await sandbox?.status())?.active === true;
}
