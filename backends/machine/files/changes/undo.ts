/** Decides which paths an undo may touch. `restore.ts` makes the changes. */

import { dirname } from "node:path";
import { MIB } from "../../../../runtime/lib/limits.ts";
import type { UndoOutcome } from "../../../../runtime/runs/file_service.ts";
import {
  identityOf,
  ignoreErrno,
  isBelowLink,
  isFile,
  isFolder,
  lstatRecorded,
  openFile,
  pathsBelow,
  type Posix,
} from "../posix/posix.ts";
import type { ChangeLog } from "./change_log.ts";
import {
  type ChangeSet,
  differs,
  isSame,
  isUntouched,
  isWhole,
  stateOf,
  type TrackedFile,
  type TrackedPath,
} from "./change_set.ts";
import { isAsLeft, readRange } from "./contents.ts";
import { DATABASE_HEADER, filesOfDatabase } from "./database_files.ts";
import { type Restoration, restore } from "./restore.ts";

/** A new file of this size may be the only copy of one that was too large to keep. */
const POSSIBLE_COPY_BYTES = MIB;

const CHANGED_SINCE = "it has changed since the run";
const OTHER_NAME_CHANGED = "it is back, but a hard link to it that is not in the workspace keeps the change";

export interface UndoOptions {
  /** What to do about a file that has changed since the run: touch nothing, leave only that file, or overwrite it. */
  onConflict: "refuse" | "skip" | "overwrite";
  /** Put back SQLite's shared memory and temporary files too, for a script that is to go on from that moment. */
  isExact?: boolean;
  /** Files that changed later than this, in milliseconds since 1970, are not the run's doing. */
  endedAt?: number;
}

/** Puts files back as they were before the log's first event. */
export async function undo(posix: Posix, log: ChangeLog, options: UndoOptions): Promise<UndoOutcome> {
  const { changes } = log;
  const { onConflict, isExact } = options;
  const listed = changes.list();

  const steps = new Map<string, Restoration>();
  const failures = new Map<string, string>();
  const conflicts = new Map<string, string>();
  const locations = changes.locations();
  const outOfReach = changes.isUndone ? new Set() : await locateOtherNames(posix, changes, locations);

  for (const [path, tracked] of changes.isUndone ? [] : changes.paths) {
    const isLeftAlone = changes.isTemporary(path) || (changes.isWalIndex(path) && tracked.before);
    if (isUntouched(tracked) || (isLeftAlone && !isExact)) continue;

    const danger = await whyUnsafe(posix, changes, path);
    const conflict = danger ?? await conflictAt(posix, log, path, tracked, options);
    // Only its time differs from before, or SQLite will rebuild it.
    if (conflict && (isSame(tracked) || changes.isWalIndex(path)) && !isExact) continue;

    const source = await sourceOf(posix, log, path, tracked.before, locations);
    if (conflict && (danger || onConflict !== "overwrite")) conflicts.set(path, conflict);
    else if (typeof source === "string") failures.set(path, source);
    else steps.set(path, { original: tracked.before, ...source });
  }

  const explained = (reasons: Map<string, string>) =>
    Array.from(reasons, ([path, reason]) => ({ path: changes.shown(path), reason }));
  if (conflicts.size > 0 && onConflict === "refuse") {
    return { restored: [], not_restored: [], conflicts: explained(conflicts) };
  }

  const hasLoss = failures.keys().some((path) => isFile(changes.paths.get(path)!.before?.first));
  for (const [path, reason] of conflicts) failures.set(path, reason);
  for (const [path, { original }] of steps) {
    const left = changes.paths.get(path)!.after;
    const mayBeCopy = !original && isFile(left?.first) && !left!.isOriginal &&
      stateOf(left!).size >= POSSIBLE_COPY_BYTES;
    const sibling = filesOfDatabase(path).find((other) => failures.has(other));

    if (sibling) failures.set(path, `it belongs with ${changes.shown(sibling)}`);
    else if (hasLoss && mayBeCopy && onConflict !== "overwrite") {
      failures.set(path, "it may be the only copy of a file that could not be restored");
    }
  }
  // An original that cannot go back must stay where it was moved to.
  for (const path of [...failures.keys()]) {
    const { before } = changes.paths.get(path)!;
    const movedTo = before && !isWhole(before) ? locations.get(before) : undefined;
    if (movedTo && steps.has(movedTo)) failures.set(movedTo, failures.get(movedTo) ?? `it is ${changes.shown(path)}`);
  }
  for (const path of failures.keys()) steps.delete(path);

  for (const [path, reason] of await restore(posix, log, steps)) failures.set(path, reason);
  if (failures.size === 0 && !changes.isUndone) log.record(["undone"]);

  // Trying again would not help with these, so the run counts as undone.
  for (const [path, { original }] of steps) {
    const isStillChanged = original && outOfReach.has(original) && differs(original.first, stateOf(original));
    if (isStillChanged) failures.getOrInsert(path, OTHER_NAME_CHANGED);
  }

  const restored = listed.filter(({ realPath }) => steps.has(realPath) && !failures.has(realPath));
  return {
    restored: restored.map(({ path, change }) => ({ path, change })),
    not_restored: explained(failures),
    conflicts: [],
  };
}

/**
 * Adds to `locations` the files that lost every name that the run used, but live on under a hard link that it never saw.
 * Returns those for which the workspace has no such link.
 */
async function locateOtherNames(
  posix: Posix,
  changes: ChangeSet,
  locations: Map<TrackedFile, string>,
): Promise<Set<TrackedFile>> {
  const wanted = new Map<string, TrackedFile>();
  for (const [file, names] of Map.groupBy(changes.paths.values(), ({ before }) => before)) {
    if (file && names.length < (file.links ?? 1) && !locations.has(file)) wanted.set(file.identity, file);
  }

  for await (const [path] of wanted.size > 0 ? pathsBelow(posix, changes.runInfo.workspace) : []) {
    const stat = await ignoreErrno("any", () => posix.lstat(path));
    const file = stat && wanted.get(identityOf(stat));
    if (!file) continue;

    locations.set(file, path);
    wanted.delete(file.identity);
    if (wanted.size === 0) break;
  }
  return new Set(wanted.values());
}

/** Why the path must not be touched, even by force. */
async function whyUnsafe(posix: Posix, changes: ChangeSet, path: string): Promise<string | undefined> {
  if (await ignoreErrno("any", () => isBelowLink(posix, path))) {
    // A link that the run itself put there is removed before anything below it is restored.
    for (let folder = dirname(path); folder !== "/"; folder = dirname(folder)) {
      if (changes.paths.get(folder)?.after?.target !== undefined) return undefined;
    }
    return "a folder above it has been replaced by a link";
  }

  for (const file of filesOfDatabase(path)) {
    if (!isFile(await ignoreErrno("any", () => posix.lstat(file)))) continue;

    await using opened = await ignoreErrno("any", () => openFile(posix, file, { read: true }, 0));
    if (opened && await ignoreErrno("any", () => posix.findLock(opened.fd, ["exclusive", 0, 0]))) {
      return "another program has it open and locked";
    }
  }
}

async function conflictAt(
  posix: Posix,
  log: ChangeLog,
  path: string,
  { before, after }: TrackedPath,
  { endedAt }: UndoOptions,
): Promise<string | undefined> {
  const stat = await ignoreErrno("any", () => lstatRecorded(posix, path));
  if (isFolder(stat) && isFolder((after ?? before)?.first)) return undefined;

  if (endedAt !== undefined && Number(stat?.ctime ?? 0) / 1e6 > endedAt) return CHANGED_SINCE;
  if (!await ignoreErrno("any", () => isAsLeft(posix, log, path, after))) return CHANGED_SINCE;
  if (after?.isForeign) return "another program changed it during the run, or moved it there";
  if (after?.isUnattributed && !log.changes.hasSnapshot) {
    return "it changed during the run, but the cause may be another program";
  }

  for (const other of filesOfDatabase(path).slice(1, 3)) {
    const isUntracked = isUntouched(log.changes.paths.get(other) ?? { before: null, after: null });
    if (other === path || !isUntracked || !(await ignoreErrno("any", () => posix.lstat(other)))?.size) continue;

    const header = await readRange(posix, filesOfDatabase(path)[0]!, 0, DATABASE_HEADER.length);
    if (DATABASE_HEADER.startsWith(new TextDecoder().decode(header))) {
      return `${log.changes.shown(other)} holds later changes to it`;
    }
  }
}

/** Where the blocks that were not kept still are; or, as text, why the original cannot be had. */
async function sourceOf(
  posix: Posix,
  log: ChangeLog,
  path: string,
  original: TrackedFile | null,
  locations: Map<TrackedFile, string>,
): Promise<Pick<Restoration, "currentPath"> | string> {
  if (!original) return {};

  const currentPath = log.changes.paths.get(path)!.after === original ? path : locations.get(original);
  const isIntact = currentPath !== undefined &&
    await ignoreErrno("any", () => isAsLeft(posix, log, currentPath, original));

  if (isWhole(original)) return isIntact ? { currentPath } : {};
  if (original.lost) return original.lost;
  if (isIntact) return { currentPath };
  return original.blocks.size > 0
    ? "only a part of it was kept, and the rest has changed since"
    : "no copy of it was kept, and it has changed since";
}
