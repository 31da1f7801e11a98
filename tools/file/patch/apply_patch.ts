import type { FileBackend } from "../../../backends/machine/files/file_backend.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { Locks } from "../../../runtime/lib/locks.ts";
import { describeChanges } from "./describe_changes.ts";
import { accessesOf, type Operation } from "./operation.ts";
import { type Change, PatchPlan, type PlanOptions } from "./plan.ts";

/** Checks every operation in memory, and only then writes, while no other call can change the same files. */
export async function applyPatch(operations: readonly Operation[], settings: PlanOptions & { locks: Locks }) {
  const { files, locks, context: { signal }, resolve, named } = settings;

  const realPaths = new Map<string, string>();
  for (const path of new Set(operations.flatMap(accessesOf).map(({ path }) => resolve(path)))) {
    realPaths.set(path, await files.realPath(path, { signal }));
  }

  return await locks.hold([...realPaths.values()], signal, async () => {
    const plan = new PatchPlan(settings, realPaths);
    for (const operation of operations) await plan.apply(operation);

    const { changes } = plan;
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

interface Done {
  change: Change;
  createdFolders: string[];
}

/** Makes every change, or puts back those that it made. */
async function commitChanges(
  changes: readonly Change[],
  files: FileBackend,
  signal: AbortSignal,
): Promise<void> {
  const done: Done[] = [];

  try {
    for (const change of inSafeOrder(changes)) {
      // A step in progress is allowed to finish. Otherwise there would be no way to know whether to undo it.
      signal.throwIfAborted();
      done.push({ change, createdFolders: await make(change, files) });
    }
  } catch (error) {
    const stuck = await undo(done, files);
    if (stuck.length > 0) {
      const message = `${messageOf(error)} These files were changed and could not be put back: ${stuck.join(", ")}.`;
      throw new ToolError("outcome_unknown", message, { cause: error });
    }

    if (!(error instanceof ToolError)) throw error;
    throw new ToolError(error.code, `${error.message} No file was changed.`, { cause: error });
  }
}

/** Removals come last, so that a crash loses no moved file; except of a file that stands where a folder must go. */
function inSafeOrder(changes: readonly Change[]): Change[] {
  const writes = changes.filter(({ after }) => after);
  const removals = changes.filter(({ after }) => !after);
  const isInTheWay = (removal: Change) => writes.some(({ path }) => path.startsWith(`${removal.path}/`));

  return [...removals.filter(isInTheWay), ...writes, ...removals.filter((removal) => !isInTheWay(removal))];
}

async function make({ path, after }: Change, files: FileBackend): Promise<string[]> {
  if (after) return (await files.write(path, after)).createdFolders;

  await files.remove(path);
  return [];
}

/** Gives the names of the files that could not be restored. */
async function undo(done: readonly Done[], files: FileBackend): Promise<string[]> {
  const stuck = [];

  for (const { change: { path, name, before }, createdFolders } of done.toReversed()) {
    try {
      // A new file may have been written through a dangling link, which has to stay.
      if (before) await files.write(path, before);
      else await files.remove(await files.realPath(path));
    } catch {
      stuck.push(name);
    }

    // A folder that someone else has put a file in meanwhile stays.
    for (const folder of createdFolders.toReversed()) await files.remove(folder).catch(() => {});
  }
  return stuck;
}
