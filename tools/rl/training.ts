import { setTimeout as delay } from "node:timers/promises";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import type { RlDeps } from "./config.ts";
import { meanOf, measure, statusOf } from "./reports.ts";
import { createRun, startRollout, STOP_POLL_MS } from "./rollout.ts";
import { RunFolder } from "./run_folder.ts";
import { currentSettings } from "./settings.ts";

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
    ? await startRollout(deps, { scope, folder: earlier, record: await earlier.read(), signal })
    : await createRun(deps, scope, currentSettings(deps, scope), signal);

  if (wait) await ended;
  const record = await folder.read();
  const report = { ...await statusOf(folder, record), config: record.config };
  if (record.status !== "running") return report;

  const message = "Watch it with rl_check_status. It is interrupted if this process ends, as talaria call does at " +
    "once: there, pass wait: true. To take it up again, pass its run_id.";
  return { ...report, message };
}

const STOP_TIMEOUT_MS = 30_000;

/** Signals through a file in the run's folder, so it works whichever process holds the run. */
export async function stopTraining({ home }: RlDeps, id: string, { scope, signal }: ToolContext): Promise<object> {
  const folder = RunFolder.find(home, scope, id);
  let record = await folder.read();
  if (record.status !== "running") return { message: `Run ${id} is not running.`, ...await statusOf(folder, record) };

  await Deno.writeTextFile(folder.stopFile, "");
  const deadline = Date.now() + STOP_TIMEOUT_MS;

  while (record.status === "running") {
    if (Date.now() > deadline) {
      throw new ToolError("timeout", `Run ${id} was asked to stop, and has not yet. Watch it with rl_check_status.`);
    }
    await delay(STOP_POLL_MS / 2, undefined, { signal });
    record = await folder.read();
  }
  return { message: `Run ${id} has ended.`, ...await statusOf(folder, record) };
}

/** Each model gets an ordinary run, so that its rollouts can later be read, resumed and submitted. */
export async function testInference(
  deps: RlDeps,
  { num_steps, group_size, models = [] }: { num_steps: number; group_size: number; models?: string[] },
  { scope, signal }: ToolContext,
): Promise<object> {
  const { environment, settings: own } = currentSettings(deps, scope);
  const models_tested = [];

  for (const model of models.length > 0 ? new Set(models) : [own.model]) {
    const settings = { ...own, model, group_size, total_steps: num_steps };
    const { folder, ended } = await createRun(deps, scope, { environment, settings }, signal);

    await ended;
    signal.throwIfAborted();
    models_tested.push(await resultOf(folder));
  }

  const working = models_tested.filter(({ steps_tested }) => steps_tested > 0);
  const summary = {
    steps_requested: num_steps,
    models_tested: models_tested.length,
    models_succeeded: working.length,
    best_model: working.toSorted((a, b) => b.accuracy - a.accuracy)[0]?.model ?? null,
    avg_accuracy: rounded(meanOf(working.map(({ accuracy }) => accuracy))),
    environment_working: working.length > 0,
  };
  return { environment, models_tested, summary };
}

async function resultOf(folder: RunFolder) {
  const record = await folder.read();
  const { metrics, steps } = await measure(folder, record);

  const tested = steps.filter(({ completions }) => completions > 0);
  const correct = tested.reduce((sum, step) => sum + step.correct, 0);
  const error = record.error ?? steps.find((step) => step.error)?.error;

  return {
    model: record.model ?? record.config.model,
    run_id: folder.id,
    steps,
    steps_tested: tested.length,
    total_completions: metrics.scored,
    correct_completions: correct,
    accuracy: rounded(correct / metrics.scored),
    steps_with_correct: tested.filter((step) => step.correct > 0).length,
    step_success_rate: rounded(meanOf(tested.map((step) => Number(step.correct > 0)))),
    ...error !== undefined && { error },
  };
}

/** Rounds to three decimals. The null or NaN of an empty sample becomes 0. */
function rounded(share: number | null): number {
  return Math.round((share || 0) * 1000) / 1000;
}
