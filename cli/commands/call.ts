import type { RunResult } from "../../mod.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { withDisplays } from "../../runtime/runs/displays/display.ts";
import { EXIT, exitStatusOf } from "../exit_status.ts";
import type { SharedFlags } from "../flags.ts";
import { Interruption } from "../interruption.ts";
import { openRuntime } from "../open_runtime.ts";
import { readJsonObject } from "../read_input.ts";
import { stderr, stdout } from "../ui/output.ts";
import { saveDisplays } from "../ui/save_displays.ts";

export async function call(flags: SharedFlags, tool: string, json = "{}"): Promise<number> {
  const args = await readJsonObject(json, "The arguments");

  using interruption = new Interruption();
  await using runtime = await openRuntime(flags, { keepProcesses: true });
  const { signal } = interruption;

  try {
    const result = await runtime.callTool(tool, args, { signal });
    const run = tool === "execute_code" ? result as RunResult : undefined;
    stdout.json(run && !flags.json ? withSavedDisplays(run) : result, { compact: flags.json });

    // execute_code returns a failed script as a normal result, but the exit status must still show the failure.
    return run ? exitStatusOf(run.status) : EXIT.success;
  } catch (error) {
    if (signal.aborted) return fail(new ToolError("failed", "The call was interrupted."), EXIT.interrupted, flags);
    if (!(error instanceof ToolError)) throw error;

    return fail(error, error.code === "timeout" ? EXIT.timeout : EXIT.error, flags);
  }
}

function withSavedDisplays(run: RunResult): object {
  const paths = saveDisplays(run.displays);
  return withDisplays(run, run.displays.map(({ mime_type, name }, at) => ({ mime_type, name, path: paths[at] })));
}

function fail({ code, message }: ToolError, status: number, flags: SharedFlags): number {
  if (flags.json) stdout.json({ error: { code, message } }, { compact: true });
  else stderr.line(`error (${code}): ${message}`);

  return status;
}
