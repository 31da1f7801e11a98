import { dirname, join } from "node:path";
import {
  FileType,
  type FolderEntry,
  type LockType,
  MAX_TRANSFER_BYTES,
  type OpenFlags,
  type RangeLock,
  type Stat,
  type StatFs,
} from "../../../../runtime/sandbox/file_protocol.ts";

type Result<Value = void> = Value | Promise<Value>;

/** A file's extended attributes, by name. The values are in base64. */
export type Attributes = Record<string, string>;

/**
 * The file system calls of one machine, with their POSIX meanings. Nothing is buffered: once a call returns, other
 * programs there see its effect. A failure is a `PosixError`.
 *
 * Paths are absolute. Bytes of a name that are not UTF-8 are lone surrogates, as in Python. No call but `realPath` and
 * `stat` follows a link in a path's last part.
 */
export interface Posix {
  /** Where a path leads once every link is followed, each before any `..` after it. It need not exist. */
  realPath(path: string): Result<string>;
  stat(path: string): Result<Stat>;
  lstat(path: string): Result<Stat>;
  statfs(path: string): Result<StatFs>;
  readlink(path: string): Result<string>;
  /** Without `.` and `..`. */
  list(path: string): Result<FolderEntry[]>;
  /** Fails unless the user may read (4), write (2) and execute (1) it, as far as `mode` asks. */
  access(path: string, mode: number): Result;
  /** The mask that `open` and `mkdir` apply to a mode. */
  umask(): Result<number>;

  mkdir(path: string, mode: number): Result;
  rmdir(path: string): Result;
  unlink(path: string): Result;
  rename(path: string, to: string): Result;
  link(existing: string, path: string): Result;
  symlink(target: string, path: string): Result;
  chmod(path: string, mode: number): Result;
  /** -1 leaves one as it is. */
  chown(path: string, uid: number, gid: number): Result;
  /** In nanoseconds since 1970, as in `Stat`. */
  utime(path: string, atime: string, mtime: string): Result;
  /** Only this machine has these two. Neither fails. */
  readAttributes?(path: string): Attributes | undefined;
  writeAttributes?(path: string, attributes: Attributes | undefined): void;

  /** Opens a regular file or a folder, and gives its descriptor. Anything else fails with ENXIO, and is not waited on. */
  open(path: string, flags: OpenFlags, mode: number): Result<number>;
  close(fd: number): Result;
  fstat(fd: number): Result<Stat>;
  fchmod(fd: number, mode: number): Result;
  /** Gives fewer bytes than `length` only at the end of the file. */
  read(fd: number, position: number, length: number): Result<Uint8Array>;
  /** Says how many bytes it wrote, which may be fewer on a full disk. With `append` set, `position` is ignored. */
  write(fd: number, position: number, bytes: Uint8Array): Result<number>;
  truncate(fd: number, size: number): Result;
  sync(fd: number, what: "data" | "all"): Result;

  /** `flock`, without waiting: it fails with EAGAIN if someone else is in the way. */
  lockFile(fd: number, type: LockType): Result;
  /**
   * An `fcntl` lock, without waiting. It excludes those of other programs, but belongs to this one descriptor, as with
   * F_OFD_SETLK, so one process can hold the locks of many runs.
   */
  lockRange(fd: number, lock: RangeLock): Result;
  /** A lock that is in the way of this one, if there is any. */
  findLock(fd: number, lock: RangeLock): Result<RangeLock | null>;
}

export class PosixError extends Error {
  /** The error's name, such as "ENOENT". */
  readonly code: string;
  /** The cause and a hint, if the code alone does not explain the error. The script sees it. */
  readonly reason?: string;

  constructor(code: string, reason?: string) {
    super(reason ?? code);
    this.code = code;
    this.reason = reason;
  }
}

type Typed = Pick<Stat, "mode"> | null | undefined;

export const isFile = (stat: Typed): boolean => hasType(stat, FileType.file);
export const isFolder = (stat: Typed): boolean => hasType(stat, FileType.folder);
export const isLink = (stat: Typed): boolean => hasType(stat, FileType.link);
/** A pipe, a socket or a device. */
export const isSpecial = (stat: Typed): boolean => !!stat && !isFile(stat) && !isFolder(stat) && !isLink(stat);

function hasType(stat: Typed, type: number): boolean {
  return ((stat?.mode ?? 0) & FileType.mask) === type;
}

/** A unique id for a file. The inode number is not enough, because it is reused as soon as the file is removed. */
export function identityOf({ dev, ino, birthtime }: Stat): string {
  return `${dev}:${ino}:${birthtime}`;
}

/** Returns `undefined` if `work` fails with one of these `PosixError` codes. */
export async function ignoreErrno<Value>(
  codes: readonly string[] | "any",
  work: () => Value,
): Promise<Awaited<Value> | undefined> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof PosixError && (codes === "any" || codes.includes(error.code))) return undefined;
    throw error;
  }
}

export function lstatIfPresent(posix: Posix, path: string): Promise<Stat | undefined> {
  return ignoreErrno(["ENOENT", "ENOTDIR"], () => posix.lstat(path));
}

/** For a path that was real when it was recorded. If a folder above it has since become a link, nothing is there. */
export async function lstatRecorded(posix: Posix, path: string): Promise<Stat | undefined> {
  return await isBelowLink(posix, path) ? undefined : await lstatIfPresent(posix, path);
}

export async function isBelowLink(posix: Posix, path: string): Promise<boolean> {
  return await ignoreErrno(["ELOOP"], () => posix.realPath(dirname(path))) !== dirname(path);
}

/** Every path below a folder, each before those below it. Folders that are `skipped`, or unreadable, are not entered. */
export async function* pathsBelow(
  posix: Posix,
  folder: string,
  isSkipped: (path: string) => boolean = () => false,
): AsyncGenerator<[path: string, type: number]> {
  const folders = [folder];

  for (const next of folders) {
    for (const [name, type] of await ignoreErrno(["ENOENT", "ENOTDIR", "EACCES"], () => posix.list(next)) ?? []) {
      const path = join(next, name);
      if (isSkipped(path)) continue;

      yield [path, type];
      if (type === FileType.folder) folders.push(path);
    }
  }
}

export async function writeAll(posix: Posix, fd: number, position: number, bytes: Uint8Array): Promise<void> {
  for (let at = 0; at < bytes.length;) {
    at += await posix.write(fd, position + at, bytes.subarray(at, at + MAX_TRANSFER_BYTES));
  }
}

export interface OpenedFile extends AsyncDisposable {
  readonly fd: number;
}

/** Opens a file for an `await using`. */
export async function openFile(posix: Posix, ...how: Parameters<Posix["open"]>): Promise<OpenedFile> {
  const fd = await posix.open(...how);
  return { fd, [Symbol.asyncDispose]: async () => await posix.close(fd) };
}
