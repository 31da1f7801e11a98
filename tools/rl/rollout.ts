import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { agentOf, type ModelChoice } from "../../runtime/apps/agent/model.ts";
import { type Entry, readDataset } from "../../runtime/apps/batch/dataset/read_dataset.ts";
import type { BatchOptions } from "../../runtime/apps/batch/options.ts";
import type { BatchSummary } from "../../runtime/apps/batch/output/statistics.ts";
import { SETTING_NAMES } from "../../runtime/apps/batch/setting_changes.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import { writeAtomically } from "../../runtime/lib/fs.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import type { RlDeps } from "./config.ts";
import { findEnvironment, readEntries } from "./environments.ts";
import { readGroups, RunFolder, type RunRecord } from "./run_folder.ts";
import type { Settings } from "./settings.ts";

export const STOP_POLL_MS = 100;

interface RolloutOptions {
  scope: Scope;
  folder: RunFolder;
  record: Omit<RunRecord, "status" | "rollouts" | "error">;
  /** Aborting it stops the run. */
  signal?: AbortSignal;
}

interface Rollout {
  folder: RunFolder;
  /** Never rejects. The outcome is in the run's record. */
  ended: Promise<void>;
}

/** Runs a folder's missing rollouts in the background. Resolves once they have started, or rejects if none can. */
export async function startRollout(deps: RlDeps, rollout: RolloutOptions): Promise<Rollout> {
  await checkScriptRows(rollout);

  const started = Promise.withResolvers<void>();
  // This registers the work with the runtime, which stops it and waits for it on closing.
  const ended = deps.kernel.runner.active.run(
    (signal) => runRollout(deps, rollout, signal, started.resolve),
    rollout.signal,
  )
    .then(started.resolve, (error) => {
      started.reject(error instanceof ConfigError ? new ToolError("unavailable", error.message) : error);
    });

  await started.promise;
  return { folder: rollout.folder, ended };
}

async function runRollout(
  deps: RlDeps,
  rollout: RolloutOptions,
  signal: AbortSignal,
  onStarted: () => void,
): Promise<void> {
  const { scope, folder } = rollout;
  using held = new DisposableStack();
  held.use(await folder.claim());
  await rm(folder.stopFile, { force: true });

  const stop = new AbortController();
  held.adopt(setInterval(() => existsSync(folder.stopFile) && stop.abort(), STOP_POLL_MS), clearInterval);

  const record: RunRecord = { ...rollout.record, status: "running", rollouts: 0, error: null };
  let saving: Promise<void> | undefined;
  const save = () => saving = Promise.resolve(saving).then(() => folder.write(record)).catch(() => stop.abort());

  const options: BatchOptions = {
    ...batchOptions(rollout),
    signal: AbortSignal.any([signal, stop.signal]),
    onProgress({ total_prompts }, latest) {
      record.rollouts = total_prompts;
      if (!latest) save().then(onStarted);

      if (latest?.metadata.model && latest.api_calls > 0 && record.model === null) {
        record.model = latest.metadata.model;
        save();
      }
    },
  };
  const tools = new Map(scope.enabled.tools.entries().filter(([name]) => !name.startsWith("rl_")));
  const { owner, workspace, machine } = scope.principal;
  const parent = { owner, workspace, machine, enabled: { ...scope.enabled, tools } };

  try {
    const summary = await (await deps.batches()).batch(options, parent);
    record.status = statusAfter(summary, { stopRequested: stop.signal.aborted || rollout.signal?.aborted === true });
    if (record.status === "failed") record.error = `Every rollout failed. ${await firstErrorIn(folder, record)}`;
  } catch (error) {
    if (!saving) throw error;
    Object.assign(record, { status: "failed", error: deps.kernel.secrets.mask(messageOf(error)) });
  }
  await save();
}

function batchOptions({ scope, folder, record }: RolloutOptions): BatchOptions {
  const { max_num_workers, max_turns, max_token_length, temperature, toolsets } = record.config;
  const callerModel: ModelChoice = agentOf(scope).model?.choice ?? {};

  return {
    ...callerModel,
    // A group's scores are compared with each other, so a resumed run keeps its original model.
    model: record.model ?? record.config.model ?? callerModel.model,
    maxTokens: max_token_length ?? callerModel.maxTokens,
    temperature: temperature ?? callerModel.temperature,
    dataset: folder.dataset,
    out: folder.path,
    resume: true,
    // The run's record keeps its own settings. The rest are the caller's, who has no way to give them again.
    acceptChanges: SETTING_NAMES,
    logprobs: true,
    format: "openai",
    concurrency: max_num_workers,
    maxTurns: max_turns,
    distribution: Object.fromEntries(toolsets.map((name) => [name, 100])),
  };
}

function statusAfter(summary: BatchSummary, { stopRequested }: { stopRequested: boolean }): RunRecord["status"] {
  if (summary.remaining > 0) return stopRequested ? "stopped" : "interrupted";
  return summary.failed === summary.total_prompts ? "failed" : "completed";
}

async function firstErrorIn(folder: RunFolder, { config }: RunRecord): Promise<string> {
  for await (const { trajectories } of readGroups(folder, config.group_size)) return trajectories[0]?.error ?? "";
  return "";
}

/** A batch always gives execute_code to a script row, so this checks that the caller has that tool. */
async function checkScriptRows({ scope, folder }: RolloutOptions): Promise<void> {
  if (scope.enabled.tools.has("execute_code")) return;

  for await (const { row } of readDataset(folder.dataset)) {
    if (typeof row === "string" || row.code === undefined) continue;
    throw new ToolError("not_enabled", "The environment has rows that are scripts. Enable the code_execution toolset.");
  }
}

/** Starts a run on its own copy of the rows, so later edits cannot affect it. A failed start leaves no folder. */
export async function createRun(
  deps: RlDeps,
  scope: Scope,
  { environment, settings }: { environment: string; settings: Settings },
  signal?: AbortSignal,
): Promise<Rollout> {
  const { file_path } = await findEnvironment(deps, environment);
  const folder = await RunFolder.create(deps.home, scope);

  try {
    await writeAtomically(folder.dataset, repeatedRows(readEntries(deps, file_path), settings));

    const record = { environment, config: settings, model: null, started_at: new Date().toISOString() };
    return await startRollout(deps, { scope, folder, record, signal });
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
