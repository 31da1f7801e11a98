import { ConfigError } from "../../config/config_error.ts";
import { isRecord } from "../../lib/json.ts";
import type { Trajectory } from "./trajectory.ts";

/** pyarrow 27 reads no file that has a longer line. */
export const MAX_LOADABLE_BYTES = 1_000_000;

/** Arrow refuses half of a surrogate pair, and takes a column whose first values are 0 and 1 for one of integers. */
export function lineOf(trajectory: Trajectory): string {
  const { reward } = trajectory;
  const asFloat = Number.isSafeInteger(reward) ? JSON.rawJSON(reward!.toFixed(1)) : reward;

  const line = JSON.stringify({ ...trajectory, reward: asFloat });
  if (!/\\ud[89a-f]/.test(line)) return line;
  return line.replace(/\\(?:ud[89a-f][\da-f]{2}|.)/g, (escape) => escape.length > 2 ? "\uFFFD" : escape);
}

/** `undefined` for a line that was cut short. A whole line of something else is refused, as it is not ours to move. */
export function trajectoryIn(line: string, place: string): Trajectory | undefined {
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch {
    return undefined;
  }

  const fields = ["row_key", "exit_reason", "metadata", "tokens", "tool_stats", "reasoning_stats", "reward"];
  if (isRecord(value) && fields.every((field) => field in value)) return value as unknown as Trajectory;
  throw new ConfigError(`${place}: This is not a trajectory as Talaria writes them. Choose another folder.`);
}
