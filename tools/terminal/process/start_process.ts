import { HOLDER } from "../../../backends/machine/remote/transport.ts";
import { quote } from "../../../runtime/lib/shell.ts";
import type { ToolContext } from "../../../runtime/tool/tool.ts";
import { inPty } from "../in_pty.ts";
import { fallbackOf, restoreVariables, type ShellState, type Start } from "../shell_state.ts";
import { followLog } from "./follow_log.ts";
import { groupOf, tetherOf } from "./lifetime.ts";
import { LOG_BYTES, MAX_PROCESSES } from "./limits.ts";
import type { ProcessDeps } from "./mod.ts";
import { digestOf, ProcessFolder, type Variables } from "./process_folder.ts";
import type { ProcessMeta } from "./process_record.ts";
import { randomId } from "./random_id.ts";

/** The keeper hands over the folder, the variables and the command on descriptor 3, so no process list shows them. */
const LAUNCHER = `IFS= read -rd '' __talaria_setup <&3 || exit; exec 3<&-; eval "$__talaria_setup"; ` +
  `eval -- "$__talaria_command"`;

export interface ProcessCall {
  cmd: string;
  /** By default, its id. */
  name?: string;
  workdir?: string;
  pty?: boolean;
  /** All of its input. Without it, the input stays open for writes. */
  stdin?: string;
}

export interface StartedProcess {
  session_id: string;
  name: string;
  pid: number;
  status: "running";
}

/** Starts a command in the background, by the `plan` that the policy was told of. */
export async function startProcess(
  call: ProcessCall,
  context: ToolContext,
  deps: ProcessDeps,
  plan: Start,
): Promise<StartedProcess> {
  const { cmd, pty = false } = call;
  const { scope, signal } = context;
  const id = randomId("proc");
  const name = call.name ?? id;
  const input = call.stdin === undefined
    ? undefined
    : new TextEncoder().encode(pty ? handedOver(call.stdin) : call.stdin);
  const started_at = new Date().toISOString();
  const meta: ProcessMeta = { session_id: id, name, command: cmd, cwd: plan.folder, started_at, pty };

  const variables = {
    id,
    name: digestOf(name),
    group: groupOf(scope),
    meta: JSON.stringify(meta),
    folder: plan.folder,
    fallback: fallbackOf(plan, call.workdir, context) ?? "",
    setup: setupFor(cmd, plan.turn.env),
    pty: pty ? "yes" : "",
    launcher: pty ? inPty(LAUNCHER) : LAUNCHER,
    input_bytes: input?.length ?? "",
    holder: HOLDER,
    log_bytes: LOG_BYTES,
    max_processes: MAX_PROCESSES,
  };

  const folder = new ProcessFolder(scope, deps.home);
  const start = (tie: Variables) => folder.ask("start", { ...variables, ...tie }, signal, input);
  const [pid] = await (tetherOf(scope, folder, deps.closing)?.hold(start) ?? start({ tether: "" }));

  if (deps.config.tmux) {
    const { showProcess } = await import("../tmux.ts");
    showProcess({ name, cmd, log: (signal) => followLog(folder, variables.group, id, signal) }, { scope }, deps);
  }
  return { session_id: id, name, pid: Number(pid), status: "running" };
}

/** On a terminal, the first Ctrl-D after a part of a line only hands that part over, and does not end the input. */
function handedOver(typed: string): string {
  return /[^\r\n]$/.test(typed) ? `${typed}\x04` : typed;
}

function setupFor(command: string, env: ShellState["env"]): string {
  return [
    "{ unset __talaria_setup OLDPWD",
    // Python holds back what it prints to a pipe, which would leave the log of a server empty.
    "export PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1}",
    ...restoreVariables(env),
    "} 2>/dev/null",
    `__talaria_command=${quote(command)}`,
  ].join("\n");
}
