import { hasFailed, scoreOf } from "../../runtime/apps/batch/trajectory.ts";
import { readGroups } from "./groups.ts";
import type { RunFolder, RunRecord } from "./run_folder.ts";

export interface Step {
  step: number;
  id: string;
  completions: number;
  /** As in Hermes, those whose score is above 0. */
  correct: number;
  scores: number[];
  /** Why the first rollout that has no score has none. */
  error?: string;
}

export interface Metrics {
  rollouts: number;
  finished: number;
  scored: number;
  failed: number;
  unscored: number;
  reward_mean: number | null;
  percent_correct: number | null;
  api_calls: number;
  tokens: { input: number; output: number };
}

/** Counts from the saved trajectories, which are right even after a crash. */
export async function measure(folder: RunFolder, record: RunRecord): Promise<{ metrics: Metrics; steps: Step[] }> {
  const steps: Step[] = [];
  const sums = { finished: 0, failed: 0, api_calls: 0, input: 0, output: 0 };

  for await (const { step, trajectories } of readGroups(folder, record.config.group_size)) {
    for (const trajectory of trajectories) {
      sums.finished++;
      sums.failed += Number(hasFailed(trajectory));
      sums.api_calls += trajectory.api_calls;
      sums.input += trajectory.tokens.input;
      sums.output += trajectory.tokens.output;
    }

    const inOrder = trajectories.toSorted((a, b) => a.prompt_index - b.prompt_index);
    const scores = inOrder.flatMap((trajectory) => scoreOf(trajectory) ?? []);
    const without = inOrder.find((trajectory) => scoreOf(trajectory) === null);
    steps.push({
      step,
      id: inOrder[0]!.id,
      completions: scores.length,
      correct: scores.filter((score) => score > 0).length,
      scores,
      ...without && { error: without.check_error || without.error || "The row has no check." },
    });
  }

  const { finished, failed, api_calls, input, output } = sums;
  const scores = steps.flatMap(({ scores }) => scores);
  const metrics = {
    rollouts: record.rollouts,
    finished,
    scored: scores.length,
    failed,
    unscored: finished - failed - scores.length,
    reward_mean: meanOf(scores),
    percent_correct: meanOf(scores.map((score) => score > 0 ? 100 : 0)),
    api_calls,
    tokens: { input, output },
  };
  return { metrics, steps: steps.sort((a, b) => a.step - b.step) };
}

export function meanOf(values: readonly number[]): number | null {
  return values.length === 0 ? null : values.reduce((sum, value) => sum + value) / values.length;
}
