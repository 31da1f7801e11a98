/**
 * The protocol between a sandbox and the file process, over a pair of named pipes.
 *
 * A message is a frame whose payload is JSON followed by raw bytes, and whose id is the length of the JSON. A request
 * is `[operation, ...arguments]`. Each gets one reply, in order: its value, or a `FileFailure`.
 */

import { decodeHeader, type Frame, HEADER_BYTES, writeHeader } from "../process/frames.ts";

/** The most bytes that one operation reads or writes. */
export const MAX_TRANSFER_BYTES = 256 * 1024;

/** Large enough for `MAX_TRANSFER_BYTES` of data and the JSON list of their runs. */
export const MAX_REQUEST_BYTES = 4 * MAX_TRANSFER_BYTES;

export function pipesOf(channel: string): { requests: string; replies: string } {
  return { requests: `${channel}.requests`, replies: `${channel}.replies` };
}

export const FileType = { mask: 0o170000, file: 0o100000, folder: 0o040000, link: 0o120000 } as const;

/** Numbers that may not fit a double are decimal strings. Times are nanoseconds since 1970. */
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
  /** Checks that it is a folder, and returns its real path. */
  enter(path: string): string;
  /** Sets the mask, and returns the one before. */
  umask(mask: number): number;

  mkdir(path: string, mode: number): null;
  rmdir(path: string): null;
  /** Returns the real path. */
  unlink(path: string): string;
  /** Returns both real paths. */
  rename(path: string, to: string): [string, string];
  link(existing: string, path: string, follow: boolean): null;
  symlink(target: string, path: string): null;
  chmod(path: string, mode: number, follow: boolean): null;
  chown(path: string, uid: number, gid: number, follow: boolean): null;
  /** A time is nanoseconds, "now", or "keep". */
  utime(path: string, atime: string, mtime: string, follow: boolean): null;
  /** Asks the policy about removing a whole folder, before the script removes any of it. */
  permitRemoval(path: string): null;

  open(handle: number, path: string, flags: OpenFlags, mode: number, follow: boolean): { path: string; stat: Stat };
  close(handle: number): null;
  fstat(handle: number): Stat;
  fchmod(handle: number, mode: number): null;
  /** The bytes follow the reply. */
  read(handle: number, position: number, length: number): null;
  /** The bytes follow the request. Returns how many were written, and the position after them. */
  write(handle: number, position: number): [count: number, end: number];
  truncate(handle: number, size: number): null;
  sync(handle: number, isDataOnly: boolean): null;
  /** Writes the runs. */
  storeMapping(handle: number, runs: ByteRun[]): null;
  /** The guest's copy of a range follows the request. Returns the runs in which the file differs from it. */
  loadMapping(handle: number, position: number): ByteRun[];

  lockFile(handle: number, type: LockType): null;
  lockRange(handle: number, lock: RangeLock): null;
  findLock(handle: number, lock: RangeLock): RangeLock | null;
}

export type FileOperation = keyof FileOperations;

export interface FileFailure {
  /** Such as "ENOENT". */
  errno: string;
  /** Present if Talaria's policy denied the operation, rather than the operating system. */
  refusal?: { code: string; message: string };
}

export interface Message<Value = unknown> {
  value: Value;
  bytes: Uint8Array;
}

export const NO_BYTES: Uint8Array = new Uint8Array(0);

const encoder = new TextEncoder();
const decoder = new TextDecoder();

const SLAB_BYTES = 128 * 1024;
let slab = new Uint8Array(0);
let slabUsed = 0;

/**
 * Zeroed bytes for short-term use. They are sliced from a shared slab, as Node's buffers are, because allocating a
 * buffer costs more than a whole file operation.
 */
export function scratchBytes(length: number): Uint8Array<ArrayBuffer> {
  if (length > SLAB_BYTES / 2) return new Uint8Array(length);
  if (slabUsed + length > slab.length) [slab, slabUsed] = [new Uint8Array(SLAB_BYTES), 0];

  const start = slabUsed;
  slabUsed += Math.ceil(length / 8) * 8;
  return slab.subarray(start, start + length);
}

/** The frame is written into `target`, if that is given. */
export function encodeMessage(kind: number, value: unknown, bytes = NO_BYTES, target?: Uint8Array): Uint8Array {
  const json = JSON.stringify(value);
  const frame = target ?? scratchBytes(HEADER_BYTES + 3 * json.length + bytes.length);
  const { written } = encoder.encodeInto(json, frame.subarray(HEADER_BYTES));

  writeHeader(frame, kind, written, written + bytes.length);
  frame.set(bytes, HEADER_BYTES + written);
  return frame.subarray(0, HEADER_BYTES + written + bytes.length);
}

/** Reads frames into one reused buffer. The sender must wait for an answer before it sends the next frame. */
export class FrameReader {
  #buffer: Uint8Array<ArrayBuffer> = new Uint8Array(8192);
  #filled = 0;
  readonly #maxPayload: number;

  constructor(maxPayload: number) {
    this.#maxPayload = maxPayload;
  }

  /** The part of the buffer to read the next bytes into. */
  get room(): Uint8Array<ArrayBuffer> {
    return this.#filled === 0 ? this.#buffer : this.#buffer.subarray(this.#filled);
  }

  /** Records that `count` bytes were read. Returns the frame once it is complete, valid until the next read. */
  add(count: number): Frame | undefined {
    if ((this.#filled += count) < HEADER_BYTES) return undefined;

    const { kind, id, length } = decodeHeader(this.#buffer);
    const end = HEADER_BYTES + length;
    if (length > this.#maxPayload || this.#filled > end) throw new RangeError("the sandbox broke the protocol");

    if (end > this.#buffer.length) {
      const start = this.#buffer;
      this.#buffer = new Uint8Array(end + 8192);
      this.#buffer.set(start);
    }
    if (this.#filled < end) return undefined;

    this.#filled = 0;
    return { kind, id, payload: this.#buffer.subarray(HEADER_BYTES, end) };
  }
}

export function decodeMessage<Value>({ id, payload }: Frame): Message<Value> {
  return { value: JSON.parse(decoder.decode(payload.subarray(0, id))), bytes: payload.subarray(id) };
}
