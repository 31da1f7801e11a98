/** The functions of `fs` that open a file, or take its descriptor. Each is named as its `Sync` form is. */

import type { Stat } from "../../../../../file_protocol.ts";
import { load, machine } from "../../natives.ts";
import { Buffer } from "../../node/buffer.ts";
import { process } from "../../node/process.ts";
import { bytesOf, joinBytes } from "../../web/text_coding.ts";
import { checkInteger, invalidType } from "../node_errors.ts";
import type * as Stdin from "../stdin.ts";
import { dataOf, flagsOf, modeOf, optionsOf, ownerOf, pathOf, timeOf } from "./arguments.ts";
import { constants } from "./constants.ts";
import { isFolder, Stats } from "./stats.ts";
import { absolute, call, type Context, MAX_TRANSFER_BYTES, readAt, systemError, writeAt } from "./system.ts";

interface Descriptor {
  /** Its real path, and its status, when it was opened. */
  path: string;
  stat: Stat;
  flags: number;
  position: number;
  /** A device is served here. Without `read` it is empty. What is written to it is printed or dropped. */
  device?: { write(bytes: Uint8Array): unknown; read?(target: Uint8Array): number };
}

type Range = { offset?: number; length?: number; position?: number | bigint | null };

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_DSYNC, O_DIRECTORY, O_NOFOLLOW } = constants;
const ACCESS_MODE = O_WRONLY | O_RDWR;

const NOWHERE = { write() {} };
const DEVICES = new Map<string, Descriptor["device"]>([
  ["/dev/stdin", { ...NOWHERE, read: (target) => load<typeof Stdin>("modules/stdin.ts").readInto(target) }],
  ["/dev/stdout", process.stdout],
  ["/dev/stderr", process.stderr],
  ["/dev/null", NOWHERE],
]);

const NO_TIMES = { atime: "0", mtime: "0", ctime: "0", birthtime: "0" };
const DEVICE_STAT: Stat = {
  mode: 0o020666,
  size: 0,
  dev: 0,
  ino: "0",
  nlink: 1,
  uid: 0,
  gid: 0,
  blocks: 0,
  ...NO_TIMES,
};

/** A descriptor's number is also its handle in the file process. No number is used twice. */
const descriptors = new Map<number, Descriptor>();
let nextFd = 0;

for (const path of ["/dev/stdin", "/dev/stdout", "/dev/stderr"]) openPath(path, O_RDWR, 0, { syscall: "open" });

export function statOfDevice(path: string): Stat | undefined {
  if (path === "/dev/stdin" && machine().hasStdin) return { ...DEVICE_STAT, mode: constants.S_IFIFO | 0o600 };
  return DEVICES.has(path) ? DEVICE_STAT : undefined;
}

function openPath(given: string, flags: number, mode: number, context: Context): number {
  const device = DEVICES.get(given);
  const wanted = {
    read: (flags & ACCESS_MODE) !== O_WRONLY,
    write: (flags & ACCESS_MODE) !== O_RDONLY,
    append: (flags & O_APPEND) > 0,
    create: (flags & O_CREAT) > 0,
    exclusive: (flags & O_EXCL) > 0,
    truncate: (flags & O_TRUNC) > 0,
    folder: (flags & O_DIRECTORY) > 0,
  };

  const opened = device
    ? { path: given, stat: statOfDevice(given)! }
    : call(context, "open", nextFd, absolute(given, context), wanted, mode, !(flags & O_NOFOLLOW));
  descriptors.set(nextFd, { ...opened, flags, position: 0, device });
  return nextFd++;
}

/** `excluded` is the access mode with which this call fails. */
function descriptorOf(fd: number, syscall: string, excluded?: number): Descriptor {
  const descriptor = descriptors.get(checkInteger("fd", fd, 0, 2 ** 31 - 1));
  if (!descriptor || (descriptor.flags & ACCESS_MODE) === excluded) throw systemError("EBADF", { syscall });
  return descriptor;
}

/** `undefined` stands for the descriptor's own position. */
function positionOf(given: Range["position"]): number | undefined {
  const position = checkInteger("position", typeof given === "bigint" ? Number(given) : given ?? -1, -1);
  return position < 0 ? undefined : position;
}

/** The part of a buffer that the arguments of `read` or `write` select, and its position in the file. */
function rangeOf(buffer: ArrayBufferView, rest: unknown[]): [Uint8Array, Range["position"]] {
  const [first, second, third] = rest;
  const given = first && typeof first === "object" ? first : { offset: first, length: second, position: third };
  const { offset, length, position } = given as Range;

  const start = checkInteger("offset", offset ?? 0, 0, buffer.byteLength);
  const room = buffer.byteLength - start;
  return [bytesOf(buffer).subarray(start, start + checkInteger("length", length ?? room, 0, room)), position];
}

/** Calls `use` with the descriptor that the script gave, or else with one that is opened for it. */
function withFile<Value>(file: unknown, flags: unknown, mode: unknown, use: (fd: number) => Value): Value {
  if (typeof file === "number") return use(file);

  const fd = open(file, flags, mode);
  try {
    return use(fd);
  } finally {
    close(fd);
  }
}

export function open(file: unknown, flags?: unknown, mode?: unknown): number {
  const path = pathOf(file);
  return openPath(path, flagsOf(flags ?? "r"), modeOf(mode, 0o666), { syscall: "open", path });
}

export function close(fd: number): void {
  const { device } = descriptorOf(fd, "close");
  descriptors.delete(fd);
  if (!device) call({ syscall: "close" }, "close", fd);
}

export function read(fd: number, buffer: unknown, ...rest: unknown[]): number {
  if (!ArrayBuffer.isView(buffer)) {
    throw invalidType("buffer", "an instance of Buffer, TypedArray, or DataView", buffer);
  }

  const descriptor = descriptorOf(fd, "read", O_WRONLY);
  const [target, given] = rangeOf(buffer, rest);
  const position = positionOf(given);
  if (target.length === 0) return 0;
  if (descriptor.device) return descriptor.device.read?.(target) ?? 0;

  const count = readAt({ syscall: "read" }, fd, position ?? descriptor.position, target);
  if (position === undefined) descriptor.position += count;
  return count;
}

export function write(fd: number, data: unknown, ...rest: unknown[]): number {
  const descriptor = descriptorOf(fd, "write", O_RDONLY);
  const [bytes, given] = ArrayBuffer.isView(data)
    ? rangeOf(data, rest)
    : [dataOf(data, rest[1] as string, "buffer"), typeof rest[0] === "number" ? rest[0] : null];
  const position = positionOf(given);

  if (descriptor.device) descriptor.device.write(bytes);
  else {
    const end = writeAt({ syscall: "write" }, fd, position ?? descriptor.position, bytes);
    if (position === undefined) descriptor.position = end;
    if (descriptor.flags & O_DSYNC) fsync(fd);
  }
  return bytes.length;
}

export function readv(fd: number, buffers: ArrayBufferView[], position?: number | null): number {
  const at = positionOf(position);
  return buffers.reduce(
    (count, buffer) => count + read(fd, buffer, { position: at === undefined ? at : at + count }),
    0,
  );
}

export function writev(fd: number, buffers: ArrayBufferView[], position?: number | null): number {
  return write(fd, joinBytes(buffers.map(bytesOf)), { position });
}

export function fstat(fd: number, options?: unknown): Stats {
  const { device, stat } = descriptorOf(fd, "fstat");
  return new Stats(device ? stat : call({ syscall: "fstat" }, "fstat", fd), optionsOf(options));
}

export function ftruncate(fd: number, length = 0): void {
  const size = Math.max(checkInteger("len", length, -Number.MAX_SAFE_INTEGER), 0);
  const { device, flags } = descriptorOf(fd, "ftruncate");

  if (device || (flags & ACCESS_MODE) === O_RDONLY) throw systemError("EINVAL", { syscall: "ftruncate" });
  call({ syscall: "ftruncate" }, "truncate", fd, size);
}

export function fsync(fd: number): void {
  if (!descriptorOf(fd, "fsync").device) call({ syscall: "fsync" }, "sync", fd, false);
}

export function fdatasync(fd: number): void {
  if (!descriptorOf(fd, "fdatasync").device) call({ syscall: "fdatasync" }, "sync", fd, true);
}

export function fchmod(fd: number, mode: unknown): void {
  if (!descriptorOf(fd, "fchmod").device) call({ syscall: "fchmod" }, "fchmod", fd, modeOf(mode));
}

export function fchown(fd: number, uid: unknown, gid: unknown): void {
  call({ syscall: "fchown" }, "chown", pathOfOpenFile(fd, "fchown"), ...ownerOf(uid, gid), false);
}

export function futimes(fd: number, atime: unknown, mtime: unknown): void {
  call({ syscall: "futime" }, "utime", pathOfOpenFile(fd, "futime"), timeOf(atime), timeOf(mtime), false);
}

/** For the changes that the file process makes only by path. That path must still lead to the same file. */
function pathOfOpenFile(fd: number, syscall: string): string {
  const { path, stat } = descriptorOf(fd, syscall);
  if (isSameFile(stat, call({ syscall }, "stat", path, false))) return path;
  throw systemError("ESTALE", { syscall }, "The file has been moved since it was opened. Use its new path instead.");
}

export function isSameFile(a: Stat, b: Stat): boolean {
  return a.dev === b.dev && a.ino === b.ino;
}

export function truncate(file: unknown, length?: number): void {
  withFile(file, "r+", undefined, (fd) => ftruncate(fd, length));
}

export function readFile(file: unknown, given?: unknown): Buffer | string {
  const { flag, encoding } = optionsOf(given);

  const content = withFile(file, flag, undefined, (fd) => {
    // With one byte of room to spare, a single read also finds the end of a file that has not grown.
    const { stat, position, device } = descriptorOf(fd, "read");
    const parts: Buffer[] = [];

    for (let room = Math.max(stat.size - position, 0) + 1;; room = MAX_TRANSFER_BYTES) {
      const part = new Buffer(room);
      const count = read(fd, part);
      parts.push(device ? new Buffer(part.buffer.slice(0, count)) : part.subarray(0, count) as Buffer);
      if (device ? count === 0 : count < room) {
        return parts.length === 1 ? new Buffer(part.buffer.transferToFixedLength(count)) : Buffer.concat(parts);
      }
    }
  });
  return encoding && encoding !== "buffer" ? content.toString(encoding) : content;
}

export function writeFile(file: unknown, data: unknown, given?: unknown): void {
  const { flag, mode, encoding, flush } = optionsOf(given);
  const bytes = dataOf(data, encoding);

  withFile(file, flag ?? "w", mode, (fd) => {
    write(fd, bytes);
    if (flush) fsync(fd);
  });
}

export function appendFile(file: unknown, data: unknown, given?: unknown): void {
  const options = optionsOf(given);
  writeFile(file, data, { ...options, flag: options.flag ?? "a" });
}

export function copyFile(source: unknown, destination: unknown, mode = 0): void {
  const context = { syscall: "copyfile", path: pathOf(source, "src"), dest: pathOf(destination, "dest") };
  const exclusive = checkInteger("mode", mode ?? 0, 0, 7) & constants.COPYFILE_EXCL ? O_EXCL : 0;
  const opened: number[] = [];

  try {
    const from = openPath(context.path, O_RDONLY, 0, context);
    opened.push(from);
    const { stat } = descriptors.get(from)!;
    if (isFolder(stat.mode)) throw systemError("EISDIR", context);

    // It is truncated only once it is known to be another file.
    const to = openPath(context.dest, O_WRONLY | O_CREAT | exclusive, stat.mode & 0o7777, context);
    opened.push(to);
    const old = descriptors.get(to)!.stat;
    if (isSameFile(stat, old)) return;

    if (old.size > 0) ftruncate(to);
    if (old.mode !== stat.mode) fchmod(to, stat.mode);

    if (descriptors.get(from)!.device) return void write(to, readFile(from));

    const part = new Uint8Array(Math.min(stat.size + 1, MAX_TRANSFER_BYTES));
    for (let count = part.length; count === part.length;) write(to, part, 0, count = read(from, part));
  } finally {
    opened.forEach(close);
  }
}
