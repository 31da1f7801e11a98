import { Interruption } from "../interruption.ts";
import { openRuntime } from "../open_runtime.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { findRunId } from "./find_run_id.ts";
import { followRun } from "./follow_run.ts";

export async function runsResume(flags: SharedFlags & { retry?: boolean }, id: string): Promise<number> {
  using interruption = new Interruption();

  // The run keeps to the toolsets that it had. Flags, if given, can only narrow those.
  const toolsets = flags.toolsets ?? (flags.platform === undefined ? ["all"] : undefined);
  await using runtime = await openRuntime({ ...flags, toolsets });

  return await followRun(
    (listeners) => runtime.runs.resume(findRunId(runtime.runs, id), { ...listeners, retry: flags.retry }),
    runtime.runs,
    interruption,
    flags,
  );
}
