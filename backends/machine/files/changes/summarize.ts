import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../../../runtime/lib/limits.ts";
import { ignoreErrno, isFile, lstatRecorded, pathsBelow, PosixError } from "../posix/posix.ts";
import { isSame, isWhole, stateOf, type TrackedPath } from "./change_set.ts";
import { type ChangeTracker, SMALL_FILE_BYTES } from "./change_tracker.ts";
import { hasKeptBlocks, readRange } from "./contents.ts";

/** How much of the text that a run leaves is kept, so that its diff can be shown after the files have changed again. */
const MAX_RESULT_BYTES = 4 * MIB;

/** File times are coarse, so a change just after the snapshot could get the same time as one just before it. */
export const CLOCK_TICK_MS = 10;

const READ = 4;

type IsPrivate = (path: string) => boolean;

/** Backs up the whole workspace, because commands do not report which files they change. */
export async function takeSnapshot(tracker: ChangeTracker, isPrivate: IsPrivate): Promise<void> {
  const { posix, log, changes, limits } = tracker;
  if (changes.hasSnapshot) return;

  const files = new Map([[changes.runInfo.workspace, await tracker.observe(changes.runInfo.workspace)]]);
  for await (const [path] of pathsBelow(posix, changes.runInfo.workspace, isPrivate)) {
    files.set(path, await ignoreErrno("any", () => tracker.observe(path)) ?? null);
  }

  const distinct = new Set(files.values().filter((file) => isFile(file?.first) && !isWhole(file!) && file!.isOriginal));
  const bytes = distinct.values().reduce((sum, file) => sum + file!.first.size, changes.keptBytes);
  if (bytes > limits.maxBytes) {
    throw new PosixError(
      "EFBIG",
      `An atomic run keeps a copy of the workspace before it runs a command, and its ${
        Math.ceil(bytes / MIB)
      } MB are ` +
        `more than journal.max_size_mb (${limits.maxBytes / MIB}). Raise that, or use a smaller workspace.`,
    );
  }

  for (const [path, file] of files) {
    // An unreadable file is a problem only if a command later changes it.
    const isReadable = await ignoreErrno("any", () => Promise.resolve(posix.access(path, READ)).then(() => true));
    if (isReadable) await tracker.backUp(file, path);
  }
  await sleep(CLOCK_TICK_MS);
  log.record(["snapshot"]);
  log.file.commit();
}

/**
 * When a run stops, checks every path again and records its final state, and whether that differs from the original.
 */
export async function summarize(tracker: ChangeTracker, isPrivate: IsPrivate): Promise<void> {
  const { posix, log, changes, limits } = tracker;

  const paths = new Set(changes.paths.keys());
  for await (const [path] of changes.hasSnapshot ? pathsBelow(posix, changes.runInfo.workspace, isPrivate) : []) {
    paths.add(path);
  }

  let room = Math.min(MAX_RESULT_BYTES, limits.maxBytes);
  for (const path of paths) {
    await ignoreErrno("any", () => tracker.observe(path, lstatRecorded));

    const tracked = changes.paths.get(path);
    if (!tracked?.after || isSame(tracked) || changes.isTemporary(path)) continue;
    if (await hasOriginalContent(tracker, path, tracked)) log.record(["same", path]);

    const { after } = tracked;
    const { size } = stateOf(after);
    if (!isFile(after.first) || after.result || size > Math.min(SMALL_FILE_BYTES, room)) continue;

    const bytes = await readRange(posix, path, 0, size);
    if (bytes?.length !== size || bytes.includes(0)) continue;
    await ignoreErrno("any", () => log.record(["result", after.id], bytes));
    room -= size;
  }
}

async function hasOriginalContent({ posix, log }: ChangeTracker, path: string, { before, after }: TrackedPath) {
  if (!before || !after || before.lost || before.first.mode !== stateOf(after).mode) return false;
  if (!isFile(before.first)) return before.target === after.target;

  return before.first.size === stateOf(after).size && (before === after || isWhole(before)) &&
    await hasKeptBlocks(posix, log, before, path);
}
