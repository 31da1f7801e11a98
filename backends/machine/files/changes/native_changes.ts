/**
 * Records the changes of a native script, which makes its own system calls. It announces a path before it changes it.
 * The path is then claimed: whatever is found there when the run ends counts as the run's doing.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../../../../runtime/lib/limits.ts";
import type { NativeChange } from "../../../../runtime/runs/file_service.ts";
import { FileType } from "../../../../runtime/sandbox/file_protocol.ts";
import { ignoreErrno, isBelowLink, isFile, isFolder, lstatIfPresent, pathsBelow } from "../posix/posix.ts";
import { isUntouched, type TrackedFile } from "./change_set.ts";
import { type ChangeTracker, NOT_SAVED } from "./change_tracker.ts";
import { readRange } from "./contents.ts";
import { DATABASE_HEADER, databaseOfJournal } from "./database_files.ts";
import { CLOCK_TICK_MS } from "./summarize.ts";

/** A larger database is saved only when its journal is opened, so that reading it copies nothing. */
const LARGE_DATABASE_BYTES = 4 * MIB;

const MAX_REMEMBERED_WRITES = 10_000;

/** The failures of a path that the script's own call will meet too. */
const BAD_PATH = ["EACCES", "ELOOP", "ENAMETOOLONG", "ENOTDIR", "EINVAL"];

/** Keeps the runs of one file process from taking each other's changes for their own. */
export class Writers {
  readonly #trackers = new Set<ChangeTracker>();
  /** When each path was last written by a run. The oldest comes first. */
  readonly #writtenAt = new Map<string, number>();

  join(tracker: ChangeTracker): Disposable {
    this.#trackers.add(tracker);
    tracker.beforeWrite = (path) => this.#beforeWrite(tracker, path);
    return { [Symbol.dispose]: () => void this.#trackers.delete(tracker) };
  }

  wasWrittenSince(path: string, time: number): boolean {
    return (this.#writtenAt.get(path) ?? 0) >= time;
  }

  #beforeWrite(writer: ChangeTracker, path: string): Promise<void> | undefined {
    this.#writtenAt.delete(path);
    this.#writtenAt.set(path, Date.now());
    if (this.#writtenAt.size > MAX_REMEMBERED_WRITES) this.#writtenAt.delete(this.#writtenAt.keys().next().value!);

    const holder = this.#trackers.values().find((other) => other !== writer && other.changes.claimed.has(path));
    return holder && ignoreErrno("any", () => release(holder, path));
  }
}

export async function recordNativeChange(tracker: ChangeTracker, change: NativeChange, writers?: Writers) {
  await ignoreErrno(BAD_PATH, async () => {
    for (const path of [change.path, ...change.action === "rename" && change.to ? [change.to] : []]) {
      if (await isBelowLink(tracker.posix, path)) return;
    }

    if (change.action === "write" || change.action === "update") await beforeWrite(tracker, change);
    else if (change.action === "rename") await beforeRename(tracker, change.path, change.to);
    else await recordFound(tracker, change.path, change.action === "created", writers);
  });
}

async function claim(tracker: ChangeTracker, path: string): Promise<TrackedFile | null> {
  await tracker.beforeWrite?.(path);

  const file = await tracker.observe(path);
  if (!tracker.changes.claimed.has(path)) tracker.log.record(["claimed", path]);
  if (file?.isUnattributed) tracker.log.record(["attributed", file.id]);
  return file;
}

/** Settles what the run has done to a path so far, because another run is about to write to it. */
async function release(tracker: ChangeTracker, path: string): Promise<void> {
  const { log, changes } = tracker;
  const file = await tracker.observe(path);
  log.record(["released", path]);

  // It has only read this database. It would announce a write again, by opening the journal.
  if (isUntouched(changes.paths.get(path)!) && !changes.hasSnapshot && file && await isDatabase(tracker, path)) {
    log.record(["forgotten", path]);
    log.record(["removed", file.id]);
  }
}

async function beforeWrite(tracker: ChangeTracker, { action, path }: NativeChange): Promise<void> {
  const database = databaseOfJournal(path);
  if (database !== undefined && await isDatabase(tracker, database)) await save(tracker, database);

  await (action === "update" && await isDatabase(tracker, path) ? beforeOpeningDatabase : save)(tracker, path);
}

/** SQLite opens a database for writing even to read it. Until its journal is opened, a change may be another program's. */
async function beforeOpeningDatabase(tracker: ChangeTracker, path: string): Promise<void> {
  const { posix, log, changes, limits } = tracker;
  const isWritten = changes.claimed.has(path) && !changes.paths.get(path)?.after?.isUnattributed;
  const isLarge = ((await lstatIfPresent(posix, path))?.size ?? 0) > LARGE_DATABASE_BYTES;

  await (isLarge && !limits.isAtomic ? claim : save)(tracker, path);

  const file = changes.paths.get(path)?.after;
  if (!isWritten && file?.isOriginal && !file.last) log.record(["unattributed", file.id]);
}

async function save(tracker: ChangeTracker, path: string): Promise<void> {
  const file = await claim(tracker, path);
  await tracker.backUp(file, path);

  // File times are coarse, so the write that follows could otherwise leave the size and the times as they are.
  const age = file?.isOriginal && !file.last ? Date.now() - Number(file.first.ctime) / 1e6 : Infinity;
  if (isFile(file?.first) && age >= 0 && age < CLOCK_TICK_MS) await sleep(CLOCK_TICK_MS - age);
}

/** A file that is moved is known again by its identity, so it needs no copy unless it goes out of sight. */
async function beforeRename(tracker: ChangeTracker, path: string, to: string | undefined): Promise<void> {
  if (to !== undefined) await save(tracker, to);

  const top = await claim(tracker, path);
  const below = isFolder(top?.first) ? await Array.fromAsync(pathsBelow(tracker.posix, path), ([each]) => each) : [];

  for (const each of [path, ...below]) {
    const file = await claim(tracker, each);
    if (to === undefined) await tracker.backUp(file, each);
    else if (each === path) await tracker.backUpIfSmall(file, each);
    else await claim(tracker, to + each.slice(path.length));
  }
}

/** For a change that was found only afterwards. Nothing was saved, and another program may be the cause. */
async function recordFound(tracker: ChangeTracker, path: string, isNew: boolean, writers?: Writers): Promise<void> {
  const { posix, log, changes, changes: { runInfo: { startedAt } } } = tracker;
  if (changes.paths.has(path) || changes.hasSnapshot || writers?.wasWrittenSince(path, startedAt)) return;

  // The script's word alone must not get an older file shown or removed. Another machine has a clock of its own.
  const stat = await lstatIfPresent(posix, path);
  if (isFolder(stat) || (writers && stat && Number(stat.ctime) / 1e6 < startedAt - CLOCK_TICK_MS)) return;

  const id = changes.lastId + 1;
  if (!isNew) {
    // All that is known is that it was a file. Any size but 0 says that its content is missing.
    const first = { mode: stat?.mode ?? FileType.file | 0o644, size: 1, mtime: "0", ctime: "0", uid: 0, gid: 0 };
    log.record(["file", id, { identity: `unknown:${id}`, first, isOriginal: true }]);
    log.record(["lost", id, NOT_SAVED]);
  }
  tracker.setPath(path, isNew ? null : changes.file(id));

  const file = await tracker.recordResult(path);
  if (file && isNew) log.record(["unattributed", file.id]);
}

async function isDatabase({ posix }: ChangeTracker, path: string): Promise<boolean> {
  return new TextDecoder().decode(await readRange(posix, path, 0, DATABASE_HEADER.length)) === DATABASE_HEADER;
}
