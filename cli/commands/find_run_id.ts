import type { Runs } from "../../mod.ts";
import { UsageError } from "../usage_error.ts";

const MIN_CHARS = 4;
const ID_CHARS = 36;

/** How far back the start of an id is looked for. A whole id reaches any run. */
const LATEST_RUNS = 1000;

/** The id that starts with what was typed, as git takes the start of a hash. With no such run, what was typed. */
export function findRunId(runs: Runs, typed: string): string {
  if (typed.length < MIN_CHARS || typed.length >= ID_CHARS) return typed;

  const ids = runs.list({ limit: LATEST_RUNS }).runs.map(({ run_id }) => run_id).filter((id) => id.startsWith(typed));
  if (ids.length > 1) throw new UsageError(`Several runs start with ${typed}: ${ids.join(", ")}.`);
  return ids[0] ?? typed;
}
