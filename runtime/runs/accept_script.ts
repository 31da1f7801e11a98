import { ToolError } from "../lib/errors.ts";
import { listOf, type Principal, tenantOf } from "../tool/scope.ts";
import type { EngineDeps } from "./engines.ts";
import type { Invocation } from "./invocation.ts";
import { unfence } from "./language.ts";
import { withRequirements } from "./packages/requirements.ts";
import type { RunRequest } from "./recording.ts";
import type { RunDeps } from "./run.ts";
import type { RunSecrets } from "./run_secrets.ts";
import type { RunSpans } from "./run_spans.ts";
import { checkLimits, type Script, type ScriptRequest } from "./script.ts";

export interface AcceptDeps extends RunDeps, EngineDeps {
  runSecrets: RunSecrets;
  runSpans?: RunSpans;
  timeZone: string;
}

/** Returns the first entry of the script's journal, or throws if the script cannot be run now. */
export function acceptScript(
  deps: AcceptDeps,
  given: ScriptRequest,
  principal: Principal,
  suspends: boolean,
  invocation?: Invocation,
): RunRequest {
  const { config, toolNames, files, packages, timeZone } = deps;
  const { workspace, machine, enabled } = principal;
  const path = machine.remote ? undefined : invocation?.path;

  checkLimits(given);
  const script = withRequirements({ ...given, ...unfence(given.code, given.language) }, !machine.sandbox);
  checkPossible(deps, script, principal);
  // A batch's concurrency already bounds its queue, and a "queue is full" error would end up in its data.
  if (!principal.batch) checkRoom(deps, script, principal);

  return {
    script,
    ...path && { script_path: path },
    ...invocation?.readStdin && { has_stdin: true },
    seed: crypto.getRandomValues(new Uint8Array(32)).toHex(),
    workspace,
    ...machine.remote &&
      { remote: { backend: machine.backend, address: machine.remote.address, workspace: machine.workspace } },
    home: machine.home,
    time_zone: timeZone,
    temporary_folder: enabled.tools.has(toolNames.writeFile) ? files.newTemporaryFolder(machine) : null,
    toolsets: listOf(enabled),
    max_parallel_calls: config.max_parallel_calls,
    package_plan: packages.plan(script, principal, path),
    suspends,
  };
}

function checkPossible({ native, runSecrets }: AcceptDeps, script: Script, principal: Principal): void {
  if (script.engine === "native") native.check(script, principal.enabled);
  runSecrets.checkScript(script, principal.workspace);

  if (script.atomic && principal.machine.remote) {
    const why = "as nothing there could roll the run back if the connection were lost";
    const hint = "Leave it out, and undo the run if it fails.";
    throw new ToolError("unavailable", `atomic needs the local backend, ${why}. ${hint}`);
  }
}

function checkRoom({ sandboxes, sessions, native }: AcceptDeps, script: Script, principal: Principal): void {
  if (script.engine === "native") native.checkRoom(principal.owner);
  else sandboxes.checkRoom(script.language, tenantOf(principal));
  if (script.session !== undefined) sessions.checkRoom(principal.owner);
}
