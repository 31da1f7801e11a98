import { dirname, join } from "node:path";
import { FileType } from "../../../../runtime/sandbox/file_protocol.ts";
import {
  identityOf,
  isBelowLink,
  isFile,
  isFolder,
  lstatIfPresent,
  lstatRecorded,
  openFile,
  type Posix,
  PosixError,
  unless,
  writeAll,
} from "../posix/posix.ts";
import type { ChangeLog } from "./change_log.ts";
import type { TrackedFile } from "./change_set.ts";
import { keptPieces } from "./contents.ts";

const OWNER_MAY_DO_ALL = 0o700;

export interface Restoration {
  /** What the path is to hold again. */
  original: TrackedFile | null;
  /** Where that very file is now, as the run left it. Without this, it is made anew from the log. */
  livesAt?: string;
}

/** Makes each path hold its original. It goes on after a failure, and gives the paths that failed, with the reason. */
export async function restore(
  posix: Posix,
  log: ChangeLog,
  steps: ReadonlyMap<string, Restoration>,
): Promise<Map<string, string>> {
  const failures = new Map<string, string>();
  const outsideIn = [...steps].sort(([a], [b]) => a < b ? -1 : 1);
  const insideOut = outsideIn.toReversed();

  /** Where each original file can be had, once the run's own names for it are gone. */
  const sources = new Map<TrackedFile, string>();
  const setAside: [TrackedFile, string][] = [];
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

  /** A folder that neither goes nor comes back, and so can hold a file meanwhile. */
  const steadyFolder = (path: string): string => steps.has(dirname(path)) ? steadyFolder(dirname(path)) : dirname(path);

  await forEach(outsideIn, async (path, { original, livesAt }) => {
    const stat = await lstatRecorded(posix, path);
    if (isFolder(stat) && ~stat!.mode & OWNER_MAY_DO_ALL) {
      await posix.chmod(path, stat!.mode & 0o7777 | OWNER_MAY_DO_ALL);
    }
    if (livesAt === path) sources.set(original!, path);
  });

  await forEach(outsideIn, async (path, { original, livesAt }) => {
    if (!original || !isFile(original.first) || livesAt === undefined || sources.has(original)) return;

    const aside = draftIn(steadyFolder(path));
    const staysThere = !steps.has(livesAt) && !log.changes.isTemporary(livesAt);
    await (staysThere ? posix.link(livesAt, aside) : posix.rename(livesAt, aside));
    sources.set(original, aside);
    setAside.push([original, aside]);
  });

  await forEach(insideOut, async (path, { original }) => {
    const stat = await lstatRecorded(posix, path);
    const isSameKind = (isFolder(stat) && isFolder(original?.first)) || (isFile(stat) && isFile(original?.first));
    if (!stat || isSameKind) return;

    // A new folder stays if it holds something that the run did not make.
    if (isFolder(stat)) await unless(original ? ["ENOENT"] : ["ENOTEMPTY", "EEXIST"], () => posix.rmdir(path));
    else await posix.unlink(path);
  });

  await forEach(outsideIn, async (path, { original }) => {
    if (!original) return;
    if (await isBelowLink(posix, path)) throw new PosixError("ELOOP", "a folder above it is now a link");
    await makeFolders(posix, dirname(path));

    if (isFolder(original.first)) return await unless(["EEXIST"], () => posix.mkdir(path, OWNER_MAY_DO_ALL));
    if (original.target !== undefined) return await posix.symlink(original.target, path);
    if (!isFile(original.first)) throw new PosixError("ENOTSUP", "it was a pipe, a socket or a device");

    const known = sources.get(original);
    const source = known ?? draftIn(dirname(path));
    if (!rewritten.has(original) && (!known || original.last)) await writeBack(posix, log, source, original);
    rewritten.add(original);

    const isDraft = !known || setAside.some(([, aside]) => aside === source);
    await giveName(posix, source, path, isDraft);
    sources.set(original, path);
  });

  await forEach(insideOut, async (path, { original }) => {
    if (original) await restoreAttributes(posix, path, original);
  });

  for (const [original, aside] of setAside) {
    const [path] = outsideIn.find(([, step]) => step.original === original)!;
    if (sources.get(original) === aside) failures.set(path, `${failures.get(path)}, and it is now at ${aside}`);
  }
  return failures;
}

/** Makes `path` a name of the file at `source`, in one step. A draft loses its own name. */
async function giveName(posix: Posix, source: string, path: string, isDraft: boolean): Promise<void> {
  const present = await lstatIfPresent(posix, path);

  // Between two names of one file, `rename` does nothing.
  if (present && identityOf(present) === identityOf(await posix.lstat(source))) {
    return isDraft ? await posix.unlink(source) : undefined;
  }

  const draft = isDraft ? source : draftIn(dirname(path));
  if (!isDraft) await posix.link(source, draft);
  await posix.rename(draft, path);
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
    if (!stat) await unless([], () => posix.unlink(path));
    throw error;
  }
}

async function restoreAttributes(posix: Posix, path: string, { first, target }: TrackedFile): Promise<void> {
  const now = await posix.lstat(path);

  // Only root may give a file away. A change of owner clears the set-user-ID bit, so the mode comes second.
  if (now.uid !== first.uid || now.gid !== first.gid) await unless([], () => posix.chown(path, first.uid, first.gid));
  if (target === undefined && now.mode !== first.mode) await posix.chmod(path, first.mode & ~FileType.mask);
  await unless([], () => posix.utime(path, now.atime, first.mtime));
}

async function makeFolders(posix: Posix, folder: string): Promise<void> {
  if (await lstatIfPresent(posix, folder)) return;

  await makeFolders(posix, dirname(folder));
  await posix.mkdir(folder, 0o777);
}

function draftIn(folder: string): string {
  return join(folder, `.talaria-undo-${crypto.randomUUID()}`);
}
