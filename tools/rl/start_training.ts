import type { ToolContext } from "../../runtime/tool/tool.ts";
import { createRun } from "./create_run.ts";
import type { RlDeps } from "./mod.ts";
import { statusOf } from "./reports.ts";
import { rollOut } from "./roll_out.ts";
import { RunFolder } from "./run_folder.ts";
import { currentSetup } from "./setup.ts";

export async function startTraining(
  deps: RlDeps,
  { wait, run_id }: { wait: boolean; run_id?: string },
  context: ToolContext,
): Promise<object> {
  const { scope } = context;
  // A run in the background outlives the call, and the script that made it.
  const signal = wait ? context.signal : undefined;

  const earlier = run_id === undefined ? undefined : RunFolder.find(deps.home, scope, run_id);
  const { folder, ended } = earlier
    ? await rollOut(deps, { scope, folder: earlier, record: await earlier.read(), signal })
    : await createRun(deps, scope, currentSetup(deps, scope), signal);

  if (wait) await ended;
  const record = await folder.read();
  const report = { ...await statusOf(folder, record), config: record.config };
  if (record.status !== "running") return report;

  const message = "Watch it with rl_check_status. It is interrupted if this process ends, as talaria call does at " +
    "once: there, pass wait: true. To take it up again, pass its run_id.";
  return { ...report, message };
}
