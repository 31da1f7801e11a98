import { ToolError } from "../../runtime/lib/errors.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import type { ProcessDeps } from "./process/mod.ts";
import { startProcess } from "./process/start_process.ts";
import type { Outcome } from "./run_command.ts";
import type { Start } from "./shell_state.ts";
import type { Call } from "./terminal.ts";

/** Starts the call's command as a process, in the folder that the policy was told of. */
export async function runInBackground(
  { cmd, workdir, pty, stdin, raw }: Call,
  start: Start,
  context: ToolContext,
  deps: ProcessDeps,
): Promise<Outcome["result"] & { session_id: string; pid: number }> {
  if (raw) {
    throw new ToolError("invalid_arguments", "A background process has a log, and no raw output. Leave out raw.");
  }

  const { session_id, pid } = await startProcess({ cmd, workdir, pty, stdin }, context, deps, start);
  return { stdout: "", stderr: "", exit_code: 0, truncated: false, session_id, pid };
}
