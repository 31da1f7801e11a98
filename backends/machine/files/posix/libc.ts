/**
 * The C library. Deno has no call for range locks or for names that are not UTF-8, and lets only a process that may
 * touch every file make a link. Importing this module needs the `ffi` permission; using it afterwards does not.
 */

import { getSystemErrorName } from "node:util";
import { unescapeBytes } from "../../../../runtime/lib/escaped_bytes.ts";
import { scratchBytes } from "../../../../runtime/sandbox/file_protocol.ts";
import { PosixError } from "./posix.ts";

export const IS_MACOS: boolean = Deno.build.os === "darwin";

/** On Intel Macs, the plain names still stand for structures with 32-bit inode numbers. */
const INODE64 = IS_MACOS && Deno.build.arch === "x86_64" ? "$INODE64" : "";

/** Linux has a second name for each call on extended attributes, which does not follow a link. */
const NO_FOLLOW = IS_MACOS ? "" : "l";

const [int, long, pointer] = ["i32", "i64", "buffer"] as const;

function returnsInt<const Parameters extends readonly Deno.NativeType[]>(...parameters: Parameters) {
  return { parameters, result: int };
}

// Apple passes variadic arguments on the stack, so on macOS the raw system calls replace variadic functions.
const fcntl = IS_MACOS ? "__fcntl" : "fcntl";

export const library = Deno.dlopen(IS_MACOS ? "libSystem.B.dylib" : "libc.so.6", {
  errnoLocation: { name: IS_MACOS ? "__error" : "__errno_location", parameters: [], result: "pointer" },
  open: { ...returnsInt(pointer, int, int), name: IS_MACOS ? "__open" : "open" },
  fcntlWithLock: { ...returnsInt(int, int, pointer), name: fcntl },
  fcntl: { ...returnsInt(int, int, int), name: fcntl },
  realpath: { parameters: [pointer, pointer], result: "usize" },

  access: returnsInt(pointer, int),
  chmod: returnsInt(pointer, int),
  close: returnsInt(int),
  fchmod: returnsInt(int, int),
  flock: returnsInt(int, int),
  fsync: returnsInt(int),
  fdatasync: returnsInt(int),
  ftruncate: returnsInt(int, long),
  lchown: returnsInt(pointer, int, int),
  linkat: returnsInt(int, pointer, int, pointer, int),
  mkdir: returnsInt(pointer, int),
  pread: returnsInt(int, pointer, long, long),
  pwrite: returnsInt(int, pointer, long, long),
  read: returnsInt(int, pointer, long),
  readlink: returnsInt(pointer, pointer, long),
  rename: returnsInt(pointer, pointer),
  rmdir: returnsInt(pointer),
  poll: returnsInt(pointer, long, int),
  statvfs: returnsInt(pointer, pointer),
  symlink: returnsInt(pointer, pointer),
  umask: returnsInt(int),
  unlink: returnsInt(pointer),
  utimensat: returnsInt(int, pointer, pointer, int),
  write: returnsInt(int, pointer, long),

  // Only macOS reads the last argument, which holds options. The one before it is a position there, and flags on Linux.
  listxattr: { ...returnsInt(pointer, pointer, long, int), name: `${NO_FOLLOW}listxattr` },
  getxattr: { ...returnsInt(pointer, pointer, pointer, long, int, int), name: `${NO_FOLLOW}getxattr` },
  setxattr: { ...returnsInt(pointer, pointer, pointer, long, int, int), name: `${NO_FOLLOW}setxattr` },
  removexattr: { ...returnsInt(pointer, pointer, int), name: `${NO_FOLLOW}removexattr` },

  // These run on another thread, whose `errno` cannot be read.
  fsyncAsync: { ...returnsInt(int), name: "fsync", nonblocking: true },
  pollAsync: { ...returnsInt(pointer, long, int), name: "poll", nonblocking: true },
  pipe: returnsInt(pointer),

  // Linux has the first five, and macOS the rest.
  sched_getcpu: { ...returnsInt(), optional: true },
  sched_getaffinity: { ...returnsInt(int, long, pointer), optional: true },
  sched_setaffinity: { ...returnsInt(int, long, pointer), optional: true },
  statx: { ...returnsInt(int, pointer, int, int, pointer), optional: true },
  syscall: { ...returnsInt(long, long, pointer, long), optional: true },
  fstat: { ...returnsInt(int, pointer), name: `fstat${INODE64}`, optional: true },
  fstatat: { ...returnsInt(int, pointer, pointer, int), name: `fstatat${INODE64}`, optional: true },
  getdirentries: { ...returnsInt(int, pointer, long, pointer), name: "__getdirentries64", optional: true },
});

export const libc = library.symbols;

/** The constants that `node:fs` lacks. */
export const C = IS_MACOS
  ? { AT_FDCWD: -2, AT_SYMLINK_NOFOLLOW: 0x20, O_CLOEXEC: 0x1000000, F_OFD_GETLK: 92, F_OFD_SETLK: 90 }
  : { AT_FDCWD: -100, AT_SYMLINK_NOFOLLOW: 0x100, O_CLOEXEC: 0x80000, F_OFD_GETLK: 36, F_OFD_SETLK: 37 };

const encoder = new TextEncoder();
const errno = new Int32Array(Deno.UnsafePointerView.getArrayBuffer(libc.errnoLocation()!, 4));

/** libuv has no names for these. */
const MORE_ERRORS: Record<number, string> = IS_MACOS
  ? { 69: "EDQUOT", 70: "ESTALE", 77: "ENOLCK" }
  : { 122: "EDQUOT", 116: "ESTALE", 37: "ENOLCK" };

export function lastError(): string {
  return MORE_ERRORS[errno[0]!] ?? getSystemErrorName(-errno[0]!);
}

export function checked(result: number): number {
  if (result < 0) throw new PosixError(lastError());
  return result;
}

export function cString(text: string): Uint8Array<ArrayBuffer> {
  if (text.includes("\0")) throw new PosixError("EINVAL");
  if (!text.isWellFormed()) return unescapeBytes(`${text}\0`) as Uint8Array<ArrayBuffer>;

  const bytes = scratchBytes(3 * text.length + 1);
  encoder.encodeInto(text, bytes);
  return bytes;
}
