import type { Entry } from "../../runtime/apps/batch/read_dataset.ts";
import { writeAtomically } from "../../runtime/lib/fs.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { entriesIn, findEnvironment } from "./environments.ts";
import type { RlDeps } from "./mod.ts";
import { type Rollout, rollOut } from "./roll_out.ts";
import { RunFolder } from "./run_folder.ts";
import type { Settings } from "./settings.ts";

/** Begins a new run, on its own copy of the rows, so that later edits cannot change it. A refusal leaves nothing. */
export async function createRun(
  deps: RlDeps,
  scope: Scope,
  { environment, settings }: { environment: string; settings: Settings },
  signal?: AbortSignal,
): Promise<Rollout> {
  const { file_path } = await findEnvironment(deps, environment);
  const folder = await RunFolder.create(deps.home, scope);

  try {
    await writeAtomically(folder.dataset, repeatedRows(entriesIn(deps, file_path), settings));

    const record = { environment, config: settings, model: null, started_at: new Date().toISOString() };
    return await rollOut(deps, { scope, folder, record, signal });
  } catch (error) {
    await Deno.remove(folder.path, { recursive: true });
    throw error;
  }
}

async function* repeatedRows(
  entries: AsyncIterable<Entry>,
  { group_size, total_steps }: Settings,
): AsyncGenerator<Uint8Array> {
  let left = total_steps ?? Infinity;

  for await (const { row } of entries) {
    if (typeof row === "string") continue;

    const line = new TextEncoder().encode(`${stringifyJson(row)}\n`);
    for (let copy = 0; copy < group_size; copy++) yield line;
    if (--left === 0) return;
  }
}
