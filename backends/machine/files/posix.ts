import type {
  FolderEntry,
  LockType,
  OpenFlags,
  RangeLock,
  Stat,
  StatFs,
} from "../../../runtime/sandbox/file_protocol.ts";

type Result<Value = void> = Value | Promise<Value>;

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
  /** Why the call was refused, and what to do instead, if the name alone does not say. The script is told. */
  readonly reason?: string;

  constructor(code: string, reason?: string) {
    super(reason ?? code);
    this.code = code;
    this.reason = reason;
  }
}
