import { constants } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { escapePath } from "../../../../runtime/lib/escaped_bytes.ts";
import { FileType, type OpenFlags, scratchBytes } from "../../../../runtime/sandbox/file_protocol.ts";
import { readAttributes, writeAttributes } from "./attributes.ts";
import { C, checked, cString, IS_MACOS, lastError, libc } from "./libc.ts";
import { isSpecial, type Posix, PosixError } from "./posix.ts";
import { controlLock, readFolder, statOfDescriptor, statOfFileSystem, statOfPath } from "./structs.ts";

/** As many as Linux follows. */
const MAX_LINKS = 40;

const FLOCK_OPERATIONS = { shared: 1, exclusive: 2, none: 8 };
const LOCK_NB = 4;
const F_GETFL = 3;

/**
 * If a file is swapped for a pipe or a terminal just before `open`, the call must not block or take on that terminal.
 */
const COMMON_OPEN_FLAGS = constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY | C.O_CLOEXEC;

const pathBuffer = new Uint8Array(4096);

/** Reading the mask means setting it, so that is done once, before anything else can be creating a file. */
const UMASK = libc.umask(0o077);
libc.umask(UMASK);

/** The files of this machine. Every call blocks, and none is subject to Deno's permissions. */
export const localPosix = {
  realPath,
  stat: (path) => statOfPath(path, true),
  lstat: (path) => statOfPath(path, false),
  statfs: statOfFileSystem,
  readlink,
  access: (path, mode) => void checked(libc.access(cString(path), mode)),
  umask: () => UMASK,

  list(path) {
    const fd = open(path, { read: true, folder: true }, 0);

    try {
      const entries = readFolder(fd);
      for (const entry of entries) entry[1] ||= statOfPath(join(path, entry[0]), false).mode & FileType.mask;
      return entries;
    } finally {
      libc.close(fd);
    }
  },

  mkdir: (path, mode) => void checked(libc.mkdir(cString(path), mode)),
  rmdir: (path) => void checked(libc.rmdir(cString(path))),
  unlink: (path) => void checked(libc.unlink(cString(path))),
  rename: (path, to) => void checked(libc.rename(cString(path), cString(to))),
  link: (existing, path) => void checked(libc.linkat(C.AT_FDCWD, cString(existing), C.AT_FDCWD, cString(path), 0)),
  symlink: (target, path) => void checked(libc.symlink(cString(target), cString(path))),
  chown: (path, uid, gid) => void checked(libc.lchown(cString(path), uid, gid)),

  chmod(path, mode) {
    if ((statOfPath(path, false).mode & FileType.mask) === FileType.link) throw new PosixError("ENOTSUP");
    checked(libc.chmod(cString(path), mode));
  },

  utime(path, atime, mtime) {
    const times = BigInt64Array.from([atime, mtime].flatMap(timespecOf));
    checked(libc.utimensat(C.AT_FDCWD, cString(path), times, C.AT_SYMLINK_NOFOLLOW));
  },

  readAttributes,
  writeAttributes,

  open,
  close: (fd) => void checked(libc.close(fd)),
  fstat: statOfDescriptor,
  fchmod: (fd, mode) => void checked(libc.fchmod(fd, mode)),
  truncate: (fd, size) => void checked(libc.ftruncate(fd, BigInt(size))),
  sync: (fd, what) => void checked(what === "data" ? libc.fdatasync(fd) : libc.fsync(fd)),

  read(fd, position, length) {
    const bytes = scratchBytes(length);

    for (let filled = 0; filled < length;) {
      const room = filled === 0 ? bytes : bytes.subarray(filled);
      const count = checked(libc.pread(fd, room, BigInt(room.length), BigInt(position + filled)));
      if (count === 0) return bytes.subarray(0, filled);
      filled += count;
    }
    return bytes;
  },

  write(fd, position, bytes) {
    const [data, length] = [bytes as Uint8Array<ArrayBuffer>, BigInt(bytes.length)];
    // Only Linux lets O_APPEND override a position.
    const appends = IS_MACOS && libc.fcntl(fd, F_GETFL, 0) & constants.O_APPEND;
    return checked(appends ? libc.write(fd, data, length) : libc.pwrite(fd, data, length, BigInt(position)));
  },

  lockFile: (fd, type) => void checked(libc.flock(fd, FLOCK_OPERATIONS[type] | LOCK_NB)),
  lockRange: (fd, lock) => void controlLock(fd, C.F_OFD_SETLK, lock),

  findLock(fd, lock) {
    const found = controlLock(fd, C.F_OFD_GETLK, lock);
    return found[0] === "none" ? null : found;
  },
} satisfies Posix;

function open(path: string, flags: OpenFlags, mode: number): number {
  const { O_RDONLY, O_WRONLY, O_RDWR, O_APPEND, O_CREAT, O_EXCL, O_TRUNC, O_DIRECTORY } = constants;
  const options = [
    flags.write ? (flags.read ? O_RDWR : O_WRONLY) : O_RDONLY,
    flags.append && O_APPEND,
    flags.create && O_CREAT,
    flags.exclusive && O_EXCL,
    flags.truncate && O_TRUNC,
    flags.folder && O_DIRECTORY,
  ].reduce<number>((all, option) => all | Number(option), COMMON_OPEN_FLAGS);

  // Even opening a device or a pipe has effects.
  if (!flags.folder && !(flags.create && flags.exclusive) && isSpecialAt(path)) throw new PosixError("ENXIO");
  return checked(libc.open(cString(path), options, mode));
}

function isSpecialAt(path: string): boolean {
  return libc.access(cString(path), constants.F_OK) === 0 && isSpecial(statOfPath(path, false));
}

function readlink(path: string): string {
  const length = checked(libc.readlink(cString(path), pathBuffer, BigInt(pathBuffer.length)));
  return escapePath(pathBuffer.subarray(0, length));
}

function realPath(path: string): string {
  let links = 0;

  function follow(current: string): string {
    if (libc.realpath(cString(current), pathBuffer)) return escapePath(pathBuffer.subarray(0, pathBuffer.indexOf(0)));
    if (!["ENOENT", "ENOTDIR", "EACCES"].includes(lastError())) throw new PosixError(lastError());

    const folder = follow(dirname(current));
    const entry = join(folder, basename(current));
    if (libc.readlink(cString(entry), pathBuffer, 1n) < 0) return entry;
    if (++links > MAX_LINKS) throw new PosixError("ELOOP");

    // `join` would drop a ".." without regard to the link before it.
    const target = readlink(entry);
    return follow(isAbsolute(target) ? target : `${folder}/${target}`);
  }

  return follow(path);
}

function timespecOf(nanoseconds: string): bigint[] {
  const [all, second] = [BigInt(nanoseconds), 1_000_000_000n];
  const fraction = (all % second + second) % second;
  return [(all - fraction) / second, fraction];
}
