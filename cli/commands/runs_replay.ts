import { Interruption } from "../interruption.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { findRunId } from "./find_run_id.ts";
import { followRun } from "./follow_run.ts";

export async function runsReplay(flags: SharedFlags, id: string): Promise<number> {
  using interruption = new Interruption();
  await using runtime = await openRuntime(flags);

  return await followRun(
    (listeners) => runtime.runs.replay(findRunId(runtime.runs, id), listeners),
    runtime.runs,
    interruption,
    flags,
  );
}
