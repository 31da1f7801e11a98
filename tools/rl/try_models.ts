import type { ToolContext } from "../../runtime/tool/tool.ts";
import { createRun } from "./create_run.ts";
import { meanOf, measure } from "./measure.ts";
import type { RlDeps } from "./mod.ts";
import type { RunFolder } from "./run_folder.ts";
import { currentSetup } from "./setup.ts";

/** Each model gets an ordinary run, so that what was paid for can be read, taken up and submitted. */
export async function tryModels(
  deps: RlDeps,
  { num_steps, group_size, models = [] }: { num_steps: number; group_size: number; models?: string[] },
  { scope, signal }: ToolContext,
): Promise<object> {
  const { environment, settings: own } = currentSetup(deps, scope);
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

/** A share of nothing is 0. */
function rounded(share: number | null): number {
  return Math.round((share || 0) * 1000) / 1000;
}
