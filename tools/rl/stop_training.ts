import { setTimeout as delay } from "node:timers/promises";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import type { RlDeps } from "./mod.ts";
import { statusOf } from "./reports.ts";
import { STOP_POLL_MS } from "./roll_out.ts";
import { RunFolder } from "./run_folder.ts";

const PATIENCE_MS = 30_000;

/** Asks through the run's folder, so that it makes no difference which process has the run. */
export async function stopTraining({ home }: RlDeps, id: string, { scope, signal }: ToolContext): Promise<object> {
  const folder = RunFolder.find(home, scope, id);
  let record = await folder.read();
  if (record.status !== "running") return { message: `Run ${id} is not running.`, ...await statusOf(folder, record) };

  await Deno.writeTextFile(folder.stopFile, "");
  const giveUpAt = Date.now() + PATIENCE_MS;

  while (record.status === "running") {
    if (Date.now() > giveUpAt) {
      throw new ToolError("timeout", `Run ${id} was asked to stop, and has not yet. Watch it with rl_check_status.`);
    }
    await delay(STOP_POLL_MS / 2, undefined, { signal });
    record = await folder.read();
  }
  return { message: `Run ${id} has ended.`, ...await statusOf(folder, record) };
}
