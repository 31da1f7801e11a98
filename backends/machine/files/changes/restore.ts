import { dirname, join } from "node:path";
import { FileType } from "../../../../runtime/sandbox/file_protocol.ts";
import {
  identityOf,
  ignoreErrno,
  isBelowLink,
  isFile,
  isFolder,
  isSpecial,
  lstatIfPresent,
  lstatRecorded,
  openFile,
  type Posix,
  PosixError,
  writeAll,
} from "../posix/posix.ts";
import type { ChangeLog } from "./change_log.ts";
import type { TrackedFile } from "./change_set.ts";
import { keptPieces } from "./contents.ts";

const OWNER_MAY_DO_ALL = 0o700;

export interface Restoration {
  /** What the path is to hold again. */
  original: TrackedFile | null;
  /** Where the same file is now, as the run left it. Without this, the file is recreated from the log. */
  currentPath?: string;
}

/** Restores each path's original. It continues after a failure, and returns the paths that failed, with the reasons. */
export async function restore(
  posix: Posix,
  log: ChangeLog,
  steps: ReadonlyMap<string, Restoration>,
): Promise<Map<string, string>> {
  const failures = new Map<string, string>();
  const outsideIn = [...steps].sort(([a], [b]) => a < b ? -1 : 1);
  const insideOut = outsideIn.toReversed();

  /** Where each original file is, once the names that the run gave it are gone. */
  const sources = new Map<TrackedFile, string>();
  const parkedFiles: [TrackedFile, string][] = [];
  /** A file with several names is written back once. */
  const rewritten = new Set<TrackedFile>();

  async function forEach(order: typeof outsideIn, work: (path: string, step: Restoration) => Promise<unknown>) {
    for (const [path, step] of order) {
      try {
        if (!failures.has(path)) await work(path, step);
      } catch (error) {
        if (!(error instanceof PosixError)) throw error;
        failures.set(path, error.reason ?? `the system refused with ${error.code}`);
      }
    }
  }

  /** The nearest folder that the restore neither removes nor recreates, where a file can be kept meanwhile. */
  const stableFolder = (path: string): string => steps.has(dirname(path)) ? stableFolder(dirname(path)) : dirname(path);

  await forEach(outsideIn, async (path, { original, currentPath }) => {
    const stat = await lstatRecorded(posix, path);
    if (isFolder(stat) && ~stat!.mode & OWNER_MAY_DO_ALL) {
      await posix.chmod(path, stat!.mode & 0o7777 | OWNER_MAY_DO_ALL);
    }
    if (currentPath === path) sources.set(original!, path);
  });

  await forEach(outsideIn, async (path, { original, currentPath }) => {
    const isMovable = isFile(original?.first) || isSpecial(original?.first);
    if (!original || !isMovable || currentPath === undefined || sources.has(original)) return;

    const parked = tempPathIn(stableFolder(path));
    const staysThere = !steps.has(currentPath) && !log.changes.isTemporary(currentPath);
    await (staysThere ? posix.link(currentPath, parked) : posix.rename(currentPath, parked));
    sources.set(original, parked);
    parkedFiles.push([original, parked]);
  });

  await forEach(insideOut, async (path, { original }) => {
    const stat = await lstatRecorded(posix, path);
    const isSameKind = (isFolder(stat) && isFolder(original?.first)) || (isFile(stat) && isFile(original?.first));
    if (!stat || isSameKind || (isSpecial(stat) && identityOf(stat) === original?.identity)) return;

    // A new folder stays if it holds something that the run did not make.
    if (isFolder(stat)) await ignoreErrno(original ? ["ENOENT"] : ["ENOTEMPTY", "EEXIST"], () => posix.rmdir(path));
    else await posix.unlink(path);
  });

  await forEach(outsideIn, async (path, { original }) => {
    if (!original) return;
    if (await isBelowLink(posix, path)) throw new PosixError("ELOOP", "a folder above it is now a link");
    await makeFolders(posix, dirname(path));

    if (isFolder(original.first)) return await ignoreErrno(["EEXIST"], () => posix.mkdir(path, OWNER_MAY_DO_ALL));
    if (original.target !== undefined) return await posix.symlink(original.target, path);

    const known = sources.get(original);
    if (!known && !isFile(original.first)) throw new PosixError("ENOTSUP", "it was a pipe, a socket or a device");

    const source = known ?? tempPathIn(dirname(path));
    const needsContent = isFile(original.first) && !rewritten.has(original) && (!known || original.last);
    if (needsContent) await writeBack(posix, log, source, original);
    rewritten.add(original);

    const isTemporary = !known || parkedFiles.some(([, parked]) => parked === source);
    await giveName(posix, source, path, isTemporary);
    sources.set(original, path);
  });

  await forEach(insideOut, async (path, { original }) => {
    if (original) await restoreAttributes(posix, path, original);
  });

  for (const [original, parked] of parkedFiles) {
    const [path] = outsideIn.find(([, step]) => step.original === original)!;
    if (sources.get(original) === parked) failures.set(path, `${failures.get(path)}, and it is now at ${parked}`);
  }
  return failures;
}

/** Atomically makes `path` a name of the file at `source`. If `source` is a temporary name, it is removed. */
async function giveName(posix: Posix, source: string, path: string, isTemporary: boolean): Promise<void> {
  const present = await lstatIfPresent(posix, path);

  // Between two names of one file, `rename` does nothing.
  if (present && identityOf(present) === identityOf(await posix.lstat(source))) {
    return isTemporary ? await posix.unlink(source) : undefined;
  }

  const temp = isTemporary ? source : tempPathIn(dirname(path));
  if (!isTemporary) await posix.link(source, temp);
  await posix.rename(temp, path);
}

/** In place, so that other links to the file, and programs that have it open, see the old content too. */
async function writeBack(posix: Posix, log: ChangeLog, path: string, original: TrackedFile): Promise<void> {
  const stat = await lstatIfPresent(posix, path);
  if (stat && !(stat.mode & 0o200)) await posix.chmod(path, 0o600);

  try {
    await using file = await openFile(posix, path, { write: true, create: true }, 0o600);
    await posix.truncate(file.fd, original.first.size);
    for (const [offset, bytes] of keptPieces(log, original)) await writeAll(posix, file.fd, offset, bytes);
  } catch (error) {
    if (!stat) await ignoreErrno("any", () => posix.unlink(path));
    throw error;
  }
}

async function restoreAttributes(posix: Posix, path: string, original: TrackedFile): Promise<void> {
  const { identity, first, target, attributes } = original;
  const now = await posix.lstat(path);
  if (identityOf(now) !== identity) posix.writeAttributes?.(path, attributes);

  // Only root may give a file away. A change of owner clears the set-user-ID bit, so the mode comes second.
  if (now.uid !== first.uid || now.gid !== first.gid) {
    await ignoreErrno("any", () => posix.chown(path, first.uid, first.gid));
  }
  if (target === undefined && now.mode !== first.mode) await posix.chmod(path, first.mode & ~FileType.mask);
  await ignoreErrno("any", () => posix.utime(path, now.atime, first.mtime));
}

async function makeFolders(posix: Posix, folder: string): Promise<void> {
  if (await lstatIfPresent(posix, folder)) return;

  await makeFolders(posix, dirname(folder));
  await posix.mkdir(folder, 0o777);
}

function tempPathIn(folder: string): string {
  return join(folder, `.talaria-undo-${crypto.randomUUID()}`);
}
