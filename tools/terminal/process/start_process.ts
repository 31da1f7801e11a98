import { HOLDER } from "../../../backends/machine/remote/transport.ts";
import { quote } from "../../../runtime/lib/shell.ts";
import type { ToolContext } from "../../../runtime/tool/tool.ts";
import { inPty } from "../pty/mod.ts";
import { restoreVariables, type ShellState, type StartPlan } from "../shell_state.ts";
import { LOG_BYTES, MAX_PROCESSES } from "./limits.ts";
import { digestOf, type ProcessFolder, randomId, type Variables } from "./process_folder.ts";
import type { ProcessMeta } from "./process_record.ts";
import { groupsOf, type Watchdogs } from "./watchdog.ts";

/** The keeper hands over the folder, the variables and the command on descriptor 3, so no process list shows them. */
const LAUNCHER = `IFS= read -rd '' __talaria_setup <&3 || exit; exec 3<&-; eval "$__talaria_setup"; ` +
  `eval -- "$__talaria_command"`;

export interface StartCall {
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

/** Starts a command in the background, in the folder of the `plan` that the policy was shown. */
export async function startProcess(
  call: StartCall,
  plan: StartPlan,
  context: ToolContext,
  folder: ProcessFolder,
  watchdogs: Watchdogs,
): Promise<StartedProcess> {
  const { cmd, pty = false } = call;
  const { scope, signal } = context;
  const id = randomId("proc");
  const name = call.name ?? id;
  const input = call.stdin === undefined
    ? undefined
    : new TextEncoder().encode(pty ? withLineFlushed(call.stdin) : call.stdin);
  const started_at = new Date().toISOString();
  const meta: ProcessMeta = { session_id: id, name, command: cmd, cwd: plan.folder, started_at, pty };

  const variables = {
    id,
    name: digestOf(name),
    group: groupsOf(scope, folder)[0],
    meta: JSON.stringify(meta),
    folder: plan.folder,
    setup: setupFor(cmd, plan.snapshot.env),
    pty: pty ? "yes" : "",
    launcher: pty ? inPty(LAUNCHER) : LAUNCHER,
    input_bytes: input?.length ?? "",
    holder: HOLDER,
    log_bytes: LOG_BYTES,
    max_processes: MAX_PROCESSES,
  };

  const start = (attachment: Variables) => folder.request("start", { ...variables, ...attachment }, signal, input);
  const [pid] = await (watchdogs.watchdogFor(scope, folder)?.attach(start) ?? start({ watchdog: "" }));

  return { session_id: id, name, pid: Number(pid), status: "running" };
}

/** On a terminal, a Ctrl-D after an incomplete line only flushes that line. A second one is needed to end the input. */
function withLineFlushed(typed: string): string {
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
