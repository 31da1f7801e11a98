import type { Locks } from "../../../runtime/lib/locks.ts";
import { commitChanges } from "./commit_changes.ts";
import { describeChanges } from "./describe_changes.ts";
import { type Change, Draft, type DraftSettings } from "./draft.ts";
import { accessesOf, type Operation } from "./operation.ts";

/** Checks every operation in memory, and only then writes, while no other call can change the same files. */
export async function applyPatch(operations: readonly Operation[], settings: DraftSettings & { locks: Locks }) {
  const { files, locks, context: { signal }, resolve, named } = settings;

  const realPaths = new Map<string, string>();
  for (const path of new Set(operations.flatMap(accessesOf).map(({ path }) => resolve(path)))) {
    realPaths.set(path, await files.realPath(path, { signal }));
  }

  return await locks.hold([...realPaths.values()], signal, async () => {
    const draft = new Draft(settings, realPaths);
    for (const operation of operations) await draft.apply(operation);

    const { changes } = draft;
    const diff = await describeChanges(changes, named);
    await commitChanges(changes, files, signal);

    const namesOf = (keep: (change: Change) => unknown) => changes.filter(keep).map(({ name }) => name);
    return {
      success: true as const,
      diff,
      files_modified: namesOf(({ before, after }) => before && after),
      files_created: namesOf(({ before }) => !before),
      files_deleted: namesOf(({ after }) => !after),
    };
  });
}
