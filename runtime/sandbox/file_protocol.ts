/**
 * What a Python sandbox and the file process say to each other, over a pair of named pipes.
 *
 * A message is a frame whose payload is JSON followed by raw bytes, and whose id is the length of the JSON. A request
 * is `[operation, ...arguments]`. Each gets one reply, in order: its value, or a `FileFailure`.
 */

import { encodeFrame, type Frame, HEADER_BYTES } from "./frames.ts";

/** The most bytes that one operation reads or writes. */
export const MAX_TRANSFER_BYTES = 256 * 1024;

export const FileType = { mask: 0o170000, file: 0o100000, folder: 0o040000, link: 0o120000 } as const;

/** What may not fit a double is decimal text. Times are nanoseconds since 1970. */
export interface Stat {
  /** With the type bits. */
  mode: number;
  size: number;
  dev: number;
  ino: string;
  nlink: number;
  uid: number;
  gid: number;
  blocks: number;
  atime: string;
  mtime: string;
  ctime: string;
  /** "0" if the file system does not record it. */
  birthtime: string;
}

export interface StatFs {
  /** The unit of the three counts of blocks. */
  blockSize: number;
  blocks: number;
  freeBlocks: number;
  availableBlocks: number;
  files: number;
  freeFiles: number;
}

/** `type` is the type bits of its mode. */
export type FolderEntry = [name: string, type: number, ino: string];

export interface OpenFlags {
  read?: boolean;
  write?: boolean;
  append?: boolean;
  create?: boolean;
  exclusive?: boolean;
  truncate?: boolean;
  /** Fail with ENOTDIR unless it is a folder. */
  folder?: boolean;
}

export type LockType = "shared" | "exclusive" | "none";

/** A length of 0 reaches past the end of the file, however it grows. */
export type RangeLock = [type: LockType, start: number, length: number];

/** Bytes that differ between a memory mapping and its file. The bytes of all runs follow the JSON, in order. */
export type ByteRun = [position: number, length: number];

/** Each operation's arguments, and its value. `handle` is a number that the guest chooses for a file as it opens it. */
export interface FileOperations {
  stat(path: string, follow: boolean): Stat;
  statfs(path: string): StatFs;
  readlink(path: string): string;
  list(path: string): FolderEntry[];
  access(path: string, mode: number): null;
  /** Checks that it is a folder, and gives its real path. */
  enter(path: string): string;
  /** Sets the mask, and gives the one before. */
  umask(mask: number): number;

  mkdir(path: string, mode: number): null;
  rmdir(path: string): null;
  unlink(path: string): null;
  /** Gives both real paths. */
  rename(path: string, to: string): [string, string];
  link(existing: string, path: string, follow: boolean): null;
  symlink(target: string, path: string): null;
  chmod(path: string, mode: number, follow: boolean): null;
  chown(path: string, uid: number, gid: number, follow: boolean): null;
  /** A time is nanoseconds, "now", or "keep". */
  utime(path: string, atime: string, mtime: string, follow: boolean): null;
  /** Has the policy judge the removal of a whole folder, before the script starts on it. */
  permitRemoval(path: string): null;

  open(handle: number, path: string, flags: OpenFlags, mode: number, follow: boolean): { path: string; stat: Stat };
  close(handle: number): null;
  fstat(handle: number): Stat;
  fchmod(handle: number, mode: number): null;
  /** The bytes follow the reply. */
  read(handle: number, position: number, length: number): null;
  /** The bytes follow the request. Gives how many were written, and the position after them. */
  write(handle: number, position: number): [count: number, end: number];
  truncate(handle: number, size: number): null;
  sync(handle: number, isDataOnly: boolean): null;
  /** Writes the runs. */
  storeMapping(handle: number, runs: ByteRun[]): null;
  /** The guest's copy of a range follows the request. Gives the runs in which the file differs from it. */
  loadMapping(handle: number, position: number): ByteRun[];

  lockFile(handle: number, type: LockType): null;
  lockRange(handle: number, lock: RangeLock): null;
  findLock(handle: number, lock: RangeLock): RangeLock | null;
}

export type FileOperation = keyof FileOperations;

export interface FileFailure {
  /** Such as "ENOENT". */
  errno: string;
  /** Present if Talaria refused, and not the system. */
  refusal?: { code: string; message: string };
}

export interface Message<Value = unknown> {
  value: Value;
  bytes: Uint8Array;
}

export const NO_BYTES: Uint8Array = new Uint8Array(0);

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export function encodeMessage(kind: number, value: unknown, bytes: Uint8Array = NO_BYTES): Uint8Array {
  const json = encoder.encode(JSON.stringify(value));
  const frame = encodeFrame(kind, json.length, json, bytes.length);

  frame.set(bytes, HEADER_BYTES + json.length);
  return frame;
}

export function decodeMessage<Value>({ id, payload }: Frame): Message<Value> {
  return { value: JSON.parse(decoder.decode(payload.subarray(0, id))), bytes: payload.subarray(id) };
}

/** The runs of four-byte words in which two copies of the bytes at `position` differ. SQLite's counters are such words. */
export function differingRuns(a: Uint8Array, b: Uint8Array, position: number): ByteRun[] {
  const runs: ByteRun[] = [];
  const length = Math.min(a.length, b.length);
  const [wordsOfA, wordsOfB] = [a, b].map(({ buffer, byteOffset }) => new DataView(buffer, byteOffset, length));

  for (let at = 0; at < length; at += 4) {
    const isSame = at + 4 <= length
      ? wordsOfA!.getInt32(at, true) === wordsOfB!.getInt32(at, true)
      : a.subarray(at, length).every((byte, index) => byte === b[at + index]);
    if (isSame) continue;

    const last = runs.at(-1);
    const size = Math.min(4, length - at);
    if (last && last[0] + last[1] === position + at) last[1] += size;
    else runs.push([position + at, size]);
  }
  return runs;
}
