import { existsSync } from "node:fs";
import { readRecords } from "../../runtime/apps/batch/read_records.ts";
import type { Trajectory } from "../../runtime/apps/batch/trajectory.ts";
import { trajectoryIn } from "../../runtime/apps/batch/trajectory_line.ts";
import type { RunFolder } from "./run_folder.ts";

/** The rollouts of one row. */
export interface Group {
  key: string;
  /** The row's place in the run, from 1. */
  step: number;
  trajectories: Trajectory[];
}

/** Gives each group once it is whole, so that few are held at a time; and at the end, those that are not. */
export async function* readGroups({ trajectories: path }: RunFolder, size: number): AsyncGenerator<Group> {
  if (!existsSync(path)) return;
  const open = new Map<string, Group>();

  for await (const record of readRecords(path)) {
    const trajectory = "text" in record ? trajectoryIn(record.text, `${path}, line ${record.line}`) : undefined;
    if (!trajectory) continue;

    // A row's key is a digest and a count of the like rows before it.
    const [digest, copy] = trajectory.row_key.split("-");
    const key = `${digest}-${Math.floor(Number(copy) / size)}`;
    const group = open.getOrInsert(key, {
      key,
      step: Math.floor(trajectory.prompt_index / size) + 1,
      trajectories: [],
    });
    if (group.trajectories.push(trajectory) < size) continue;

    open.delete(key);
    yield group;
  }
  yield* open.values();
}
