import { ToolError } from "../../runtime/lib/errors.ts";
import { isRecord } from "../../runtime/lib/json.ts";
import { EXIT, exitStatusOf } from "../exit_status.ts";
import type { SharedFlags } from "../flags.ts";
import { Interruption } from "../interruption.ts";
import { openRuntime } from "../open_runtime.ts";
import { readJsonObject } from "../read_input.ts";
import { stderr, stdout } from "../ui/output.ts";

export async function call(flags: SharedFlags, tool: string, json = "{}"): Promise<number> {
  const args = await readJsonObject(json, "The arguments");

  using interruption = new Interruption();
  await using runtime = await openRuntime(flags, { keepProcesses: true });
  const { signal } = interruption;

  try {
    const result = await runtime.callTool(tool, args, { signal });
    stdout.json(result, { compact: flags.json });

    // execute_code returns a failed script as a normal result, but the exit status must still show the failure.
    return tool === "execute_code" && isRecord(result) ? exitStatusOf(result.status) : EXIT.success;
  } catch (error) {
    if (signal.aborted) return fail(new ToolError("failed", "The call was interrupted."), EXIT.interrupted, flags);
    if (!(error instanceof ToolError)) throw error;

    return fail(error, error.code === "timeout" ? EXIT.timeout : EXIT.error, flags);
  }
}

function fail({ code, message }: ToolError, status: number, flags: SharedFlags): number {
  if (flags.json) stdout.json({ error: { code, message } }, { compact: true });
  else stderr.line(`error (${code}): ${message}`);

  return status;
}
