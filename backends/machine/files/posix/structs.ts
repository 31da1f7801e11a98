/** The calls whose structures differ between Linux and macOS. Both are taken to be 64-bit and little-endian. */

import { escapePath } from "../../../../runtime/lib/escaped_bytes.ts";
import type { FolderEntry, LockType, RangeLock, Stat, StatFs } from "../../../../runtime/sandbox/file_protocol.ts";
import { C, checked, cString, IS_MACOS, libc } from "./libc.ts";

const AT_EMPTY_PATH = 0x1000;
const STATX_ALL = 0xfff;
const STATX_BTIME = 0x800;

/** `getdents64`, for which older C libraries have no function. */
const LIST_SYSCALL = Deno.build.arch === "x86_64" ? 217n : 61n;

const LOCK_TYPES: Record<LockType, number> = IS_MACOS
  ? { shared: 1, none: 2, exclusive: 3 }
  : { shared: 0, exclusive: 1, none: 2 };
const FLOCK = IS_MACOS ? { type: 20, start: 0, length: 8 } : { type: 0, start: 8, length: 16 };

const NO_PATH = cString("");
const buffer = new Uint8Array(32 * 1024);
const view = new DataView(buffer.buffer);

const u16 = (at: number) => view.getUint16(at, true);
const u32 = (at: number) => view.getUint32(at, true);
const u64 = (at: number) => u32(at) + u32(at + 4) * 2 ** 32;
const decimal = (at: number) => String(view.getBigUint64(at, true));
const time = (at: number) => String(view.getBigInt64(at, true) * 1_000_000_000n + BigInt(u32(at + 8)));

/** A relative path starts at the open `folder`. */
export function statOfPath(path: string, follow: boolean, folder: number = C.AT_FDCWD): Stat {
  const flags = follow ? 0 : C.AT_SYMLINK_NOFOLLOW;

  if (IS_MACOS) return readStat(libc.fstatat!(folder, cString(path), buffer, flags));
  return readStatx(libc.statx!(folder, cString(path), flags, STATX_ALL, buffer));
}

export function statOfDescriptor(fd: number): Stat {
  if (IS_MACOS) return readStat(libc.fstat!(fd, buffer));
  return readStatx(libc.statx!(fd, NO_PATH, AT_EMPTY_PATH, STATX_ALL, buffer));
}

function readStatx(result: number): Stat {
  checked(result);

  return {
    mode: u16(28),
    size: u64(40),
    dev: (u32(140) >>> 8 << 20 | u32(136) << 8 | u32(140) & 0xff) >>> 0,
    ino: decimal(32),
    nlink: u32(16),
    uid: u32(20),
    gid: u32(24),
    blocks: u64(48),
    atime: time(64),
    mtime: time(112),
    ctime: time(96),
    birthtime: u32(0) & STATX_BTIME ? time(80) : "0",
  };
}

function readStat(result: number): Stat {
  checked(result);

  return {
    mode: u16(4),
    size: u64(96),
    dev: u32(0),
    ino: decimal(8),
    nlink: u16(6),
    uid: u32(16),
    gid: u32(20),
    blocks: u64(104),
    atime: time(32),
    mtime: time(48),
    ctime: time(64),
    birthtime: time(80),
  };
}

export function statOfFileSystem(path: string): StatFs {
  checked(libc.statvfs(cString(path), buffer));
  const count = (index: number) => IS_MACOS ? u32(16 + 4 * index) : u64(16 + 8 * index);

  return {
    blockSize: u64(8),
    blocks: count(0),
    freeBlocks: count(1),
    availableBlocks: count(2),
    files: count(3),
    freeFiles: count(4),
  };
}

/** A type of 0 means that the file system does not say. */
export function readFolder(fd: number): FolderEntry[] {
  const entries: FolderEntry[] = [];
  const size = BigInt(buffer.length);
  const typeAt = IS_MACOS ? 20 : 18;

  while (true) {
    const end = checked(
      IS_MACOS
        ? libc.getdirentries!(fd, buffer, size, new Uint8Array(8))
        : libc.syscall!(LIST_SYSCALL, BigInt(fd), buffer, size),
    );
    if (end === 0) return entries;

    for (let at = 0; at < end; at += u16(at + 16)) {
      const start = at + typeAt + 1;
      const name = escapePath(buffer.subarray(start, buffer.indexOf(0, start)));
      if (name !== "." && name !== "..") entries.push([name, buffer[at + typeAt]! << 12, decimal(at)]);
    }
  }
}

/** Calls `fcntl` with a lock, and gives the lock as the call left it. */
export function controlLock(fd: number, command: number, [type, start, length]: RangeLock): RangeLock {
  buffer.fill(0, 0, 32);
  view.setInt16(FLOCK.type, LOCK_TYPES[type], true);
  view.setBigInt64(FLOCK.start, BigInt(start), true);
  view.setBigInt64(FLOCK.length, BigInt(length), true);
  checked(libc.fcntlWithLock(fd, command, buffer));

  const found = (["shared", "exclusive"] as const).find((name) => LOCK_TYPES[name] === u16(FLOCK.type));
  return [found ?? "none", u64(FLOCK.start), u64(FLOCK.length)];
}
