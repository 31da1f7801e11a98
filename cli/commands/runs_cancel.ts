import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stderr, stdout } from "../ui/output.ts";
import { findRunId } from "./find_run_id.ts";

export async function runsCancel(flags: SharedFlags, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const result = await runtime.runs.cancel(findRunId(runtime.runs, id));

  if (flags.json) stdout.json(result, { compact: true });
  else stderr.line(`The run ${result.run_id} has ended, with the status ${result.status}.`);
  return EXIT.success;
}
