/** The library's `score` option. */

import { z } from "zod";
import { untilAborted } from "../../../lib/async.ts";
import { messageOf } from "../../../lib/errors.ts";
import { privateFolder } from "../../../process/private_folders.ts";
import { allFieldsOf, type Row } from "../dataset/row.ts";
import type { EpisodeSpec } from "../job.ts";
import type { Trajectory } from "../output/trajectory.ts";
import { type FinalState, restoredEntries } from "./final_state.ts";
import { writeEntries } from "./row_files.ts";
import { failedScore, type Score, scoreFrom } from "./score.ts";

export interface ScoreContext {
  /** A folder on this machine with the row's final files. It is removed once the function is done. */
  readonly workspace: string;
  readonly signal: AbortSignal;
}

export type Reward = number | boolean | Readonly<Record<string, number | boolean>>;

/** Scores a row in place of a check. If the row has a check too, the trajectory already has its reward. */
export type ScoreFunction = (trajectory: Trajectory, row: Row, context: ScoreContext) => Reward | Promise<Reward>;

export interface ScoringOptions {
  /** A Python script, as text, that scores the rows that have no `check` of their own. */
  check?: string;
  score?: ScoreFunction;
  /** More files and folders that a row's commands must not read, such as the file that `check` came from. */
  hiddenPaths?: readonly string[];
}

export const SCORING_OPTIONS = {
  check: z.string("Give the script as text").regex(/\S/, "It is blank")
    .refine((text) => !/^\S+\.py$/.test(text), "Give the script's text, and not its path").optional(),
  score: z.custom((value) => typeof value === "function", "Give a function of the trajectory and the row").optional(),
  hiddenPaths: z.array(z.string(), "Give a list of paths").optional(),
} satisfies Record<keyof ScoringOptions, z.ZodType>;

interface Subject {
  trajectory: Trajectory;
  spec: Pick<EpisodeSpec, "row" | "shadowed">;
  /** The row's own folder, or what is needed to make a copy of it. */
  workspace: string | Pick<FinalState, "changes" | "workspace">;
  /** Called if the function asks for a workspace that was not saved. */
  onUnsaved?(reason: string): void;
}

/** Rejects only if `signal` aborts. */
export async function callScore(score: ScoreFunction, subject: Subject, signal: AbortSignal): Promise<Score> {
  const { trajectory, spec, workspace, onUnsaved } = subject;
  let copy: string | undefined;

  const context = {
    signal,
    // A function that reads no file costs no copy.
    get workspace(): string {
      if (typeof workspace === "string") return workspace;
      if (copy) return copy;

      const { changes, workspace: from } = workspace;
      if (typeof changes === "string") {
        onUnsaved?.(changes);
        throw new Error(
          `The workspace ${changes}, so there is no copy here. Use a check, or give score to the workers.`,
        );
      }
      copy = Deno.makeTempDirSync({ prefix: "talaria-score-", dir: privateFolder() });
      writeEntries(copy, restoredEntries(spec.row, changes, { from, to: copy }));
      return copy;
    },
  };

  try {
    const row = structuredClone(allFieldsOf(spec)) as Row;
    const given = await untilAborted(Promise.try(() => score(trajectory, row, context)), signal);

    const found = scoreFrom(given);
    if (found) return { ...found, check_error: trajectory.check_error };
    const shown = Deno.inspect(given, { strAbbreviateSize: 100, iterableLimit: 10, breakLength: Infinity });
    return failedScore(`score must return a number, a boolean, or an object of those. It gave ${shown}.`);
  } catch (error) {
    signal.throwIfAborted();
    return failedScore(`score failed: ${messageOf(error)}`);
  } finally {
    if (copy) await Deno.remove(copy, { recursive: true }).catch(() => {});
  }
}
