import { EXIT } from "../exit_status.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stderr, stdout } from "../ui/output.ts";
import { findRunId } from "./find_run_id.ts";

export async function runsDelete(flags: SharedFlags, id: string): Promise<number> {
  await using runtime = await openRuntime(flags);
  const run_id = findRunId(runtime.runs, id);
  await runtime.runs.delete(run_id);

  if (flags.json) stdout.json({ run_id, deleted: true }, { compact: true });
  else stderr.line(`The run ${run_id} is deleted.`);
  return EXIT.success;
}
