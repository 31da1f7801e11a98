import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { ModelChoice } from "../../runtime/apps/agent/model.ts";
import type { BatchOptions } from "../../runtime/apps/batch/options.ts";
import { readDataset } from "../../runtime/apps/batch/read_dataset.ts";
import type { BatchSummary } from "../../runtime/apps/batch/statistics.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { readGroups } from "./groups.ts";
import type { RlDeps } from "./mod.ts";
import type { RunFolder, RunRecord } from "./run_folder.ts";

export const STOP_POLL_MS = 100;

interface Sitting {
  scope: Scope;
  folder: RunFolder;
  record: Omit<RunRecord, "status" | "rollouts" | "error">;
  /** Aborting it stops the run. */
  signal?: AbortSignal;
}

export interface Rollout {
  folder: RunFolder;
  /** Never rejects: how the run ended is in its record. */
  ended: Promise<void>;
}

/** Runs what a run's folder lacks, in the background. Resolves once rows are under way; rejects if none can be. */
export async function rollOut(deps: RlDeps, sitting: Sitting): Promise<Rollout> {
  await checkScriptRows(sitting);

  const begun = Promise.withResolvers<void>();
  // As the runtime's own work, it is stopped and waited for when that closes.
  const ended = deps.kernel.runner.active.run((signal) => work(deps, sitting, signal, begun.resolve), sitting.signal)
    .then(begun.resolve, (error) => {
      begun.reject(error instanceof ConfigError ? new ToolError("unavailable", error.message) : error);
    });

  await begun.promise;
  return { folder: sitting.folder, ended };
}

async function work(deps: RlDeps, sitting: Sitting, signal: AbortSignal, onBegun: () => void): Promise<void> {
  const { scope, folder } = sitting;
  using held = new DisposableStack();
  held.use(await folder.claim());
  await rm(folder.stopFile, { force: true });

  const stop = new AbortController();
  held.adopt(setInterval(() => existsSync(folder.stopFile) && stop.abort(), STOP_POLL_MS), clearInterval);

  const record: RunRecord = { ...sitting.record, status: "running", rollouts: 0, error: null };
  let saving: Promise<void> | undefined;
  const save = () => saving = Promise.resolve(saving).then(() => folder.write(record)).catch(() => stop.abort());

  const options: BatchOptions = {
    ...optionsOf(sitting),
    signal: AbortSignal.any([signal, stop.signal]),
    onProgress({ total_prompts }, latest) {
      record.rollouts = total_prompts;
      if (!latest) save().then(onBegun);

      if (latest?.metadata.model && latest.api_calls > 0 && record.model === null) {
        record.model = latest.metadata.model;
        save();
      }
    },
  };
  const tools = new Map(scope.enabled.tools.entries().filter(([name]) => !name.startsWith("rl_")));
  const { owner, workspace, machine, reuse } = scope.principal;
  const patron = { owner, workspace, machine, reuse, enabled: { ...scope.enabled, tools } };

  try {
    const summary = await (await deps.batches()).batch(options, patron);
    record.status = statusAfter(summary, { wasAsked: stop.signal.aborted || sitting.signal?.aborted === true });
    if (record.status === "failed") record.error = `Every rollout failed. ${await firstErrorIn(folder, record)}`;
  } catch (error) {
    if (!saving) throw error;
    Object.assign(record, { status: "failed", error: deps.kernel.secrets.mask(messageOf(error)) });
  }
  await save();
}

function optionsOf({ scope, folder, record }: Sitting): BatchOptions {
  const { max_num_workers, max_turns, max_token_length, temperature, toolsets } = record.config;
  const callers: ModelChoice = scope.principal.model?.choice ?? {};

  return {
    ...callers,
    // A group's scores are compared with each other, so a run keeps to the model that it began with.
    model: record.model ?? record.config.model ?? callers.model,
    maxTokens: max_token_length ?? callers.maxTokens,
    extraBody: temperature === null ? callers.extraBody : { ...callers.extraBody, temperature },
    dataset: folder.dataset,
    out: folder.path,
    resume: true,
    format: "openai",
    concurrency: max_num_workers,
    maxTurns: max_turns,
    distribution: Object.fromEntries(toolsets.map((name) => [name, 100])),
  };
}

function statusAfter(summary: BatchSummary, { wasAsked }: { wasAsked: boolean }): RunRecord["status"] {
  if (summary.remaining > 0) return wasAsked ? "stopped" : "interrupted";
  return summary.failed === summary.total_prompts ? "failed" : "completed";
}

async function firstErrorIn(folder: RunFolder, { config }: RunRecord): Promise<string> {
  for await (const { trajectories } of readGroups(folder, config.group_size)) return trajectories[0]?.error ?? "";
  return "";
}

/** A batch gives execute_code to a row that is a script, whatever its ceiling. */
async function checkScriptRows({ scope, folder }: Sitting): Promise<void> {
  if (scope.enabled.tools.has("execute_code")) return;

  for await (const { row } of readDataset(folder.dataset)) {
    if (typeof row === "string" || row.code === undefined) continue;
    throw new ToolError("not_enabled", "The environment has rows that are scripts. Enable the code_execution toolset.");
  }
}
