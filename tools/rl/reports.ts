import { messageOf } from "../../runtime/lib/errors.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { measure } from "./measure.ts";
import type { RlDeps } from "./mod.ts";
import { RunFolder, type RunRecord } from "./run_folder.ts";

const MAX_GROUPS_SHOWN = 200;

export async function checkStatus({ home }: RlDeps, scope: Scope, id: string): Promise<object> {
  const folder = RunFolder.find(home, scope, id);
  return await statusOf(folder, await folder.read());
}

export async function statusOf(folder: RunFolder, record: RunRecord): Promise<object> {
  const { metrics } = await measure(folder, record);
  return { ...headingOf(folder, record), metrics };
}

export async function getResults({ home }: RlDeps, scope: Scope, id: string): Promise<object> {
  const folder = RunFolder.find(home, scope, id);
  const record = await folder.read();
  const { metrics, steps } = await measure(folder, record);

  return {
    ...headingOf(folder, record),
    config: record.config,
    final_metrics: metrics,
    history: steps.slice(0, MAX_GROUPS_SHOWN),
    history_truncated: steps.length > MAX_GROUPS_SHOWN,
    trajectories_path: folder.trajectories,
  };
}

export async function listRuns({ home }: RlDeps, scope: Scope): Promise<object> {
  const runs = [];

  for (const folder of await RunFolder.all(home, scope)) {
    const damaged = (error: unknown) => ({
      run_id: folder.id,
      status: "failed",
      started_at: "",
      error: messageOf(error),
    });
    runs.push(await folder.read().then((record) => headingOf(folder, record), damaged));
  }
  return { runs: runs.sort((a, b) => a.started_at.localeCompare(b.started_at)), count: runs.length };
}

function headingOf({ id }: RunFolder, { status, environment, model, started_at, error }: RunRecord) {
  return { run_id: id, status, environment, model, started_at, ...error !== null && { error } };
}
