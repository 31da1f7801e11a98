/**
 * What the host says to `helper.py` or `helper.sh`, and how it reads their replies.
 *
 * The host's first line is a mark, which the helper sends back once it is ready. A request is a line of words: the
 * length of the base64 that follows the line, the operation, and its arguments, in which `\xHH` is a byte. Each gets
 * one reply, in order: the value, the mark, the failure if there is one, and the mark again. A failure is an error's
 * name and perhaps a reason, or else the words of the program that failed.
 */

import { Buffer } from "node:buffer";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { escapeBytes, unescapeBytes } from "../../../../runtime/lib/escaped_bytes.ts";
import {
  FileType,
  type FolderEntry,
  type OpenFlags,
  type RangeLock,
  type Stat,
  type StatFs,
} from "../../../../runtime/sandbox/file_protocol.ts";
import { PosixError } from "../../files/posix/posix.ts";
import { SystemError } from "../remote_files.ts";

/** The operation, and its arguments. Text must come from this file's functions, or be a fixed word. */
export type Request = readonly [string, ...(string | number)[]];

const PATH_MAX = 4096;
const MAX_REASON_LENGTH = 500;

/** Whole seconds, rounded down, and later the fraction. `stat` can print the fraction only as part of a date. */
const TIME = /^(-?\d{1,19})[^.]*\.(\d{9})/;

/** Escaped bytes that have the shape of one character in UTF-8. */
const ESCAPED_CHARACTER =
  /[\udcc2-\udcdf][\udc80-\udcbf]|[\udce0-\udcef][\udc80-\udcbf]{2}|[\udcf0-\udcf4][\udc80-\udcbf]{3}/gu;

export function encodeRequest(words: Request, bytes?: Uint8Array): string {
  // Bash would evaluate any other word as arithmetic, or split it.
  const isValid = (word: string | number) =>
    typeof word === "string" ? /^[!-~]+$/.test(word) : Number.isSafeInteger(word);
  if (!words.every(isValid)) throw new PosixError("EINVAL");

  const data = bytes?.toBase64() ?? "";
  return `${data.length} ${words.join(" ")}\n${data}`;
}

export function encodeName(name: string): string {
  const bytes = Buffer.from(unescapeBytes(name));
  if (bytes.length === 0) throw new PosixError("ENOENT");
  if (bytes.length >= PATH_MAX) throw new PosixError("ENAMETOOLONG");
  if (bytes.includes(0)) throw new PosixError("EINVAL");

  return bytes.toString("latin1").replace(/[^\w./-]/g, (byte) => `\\x${Buffer.from(byte, "latin1").toString("hex")}`);
}

export function encodePath(path: string): string {
  if (path !== "" && !path.startsWith("/")) throw new PosixError("EINVAL");
  return encodeName(path);
}

export function encodeFlags({ read, write, append, create, exclusive, truncate, folder }: OpenFlags): string {
  if (create && folder) throw new PosixError("EINVAL");

  const w = write || append;
  const letters = { r: read || !w, w, a: append, c: create, x: create && exclusive, t: truncate, d: folder };
  return Object.entries(letters).map(([letter, isSet]) => isSet ? letter : "").join("");
}

export function encodeTime(nanoseconds: string): string {
  if (!/^-?\d{1,27}$/.test(nanoseconds)) throw new PosixError("EINVAL");
  return nanoseconds;
}

export function malformedReply(): ToolError {
  return new ToolError(
    "failed",
    "The backend's reply to a file operation makes no sense. Check that its python3 and bash work.",
  );
}

export function parseFailure(text: string): PosixError {
  const [, name, reason] = /^(E[A-Z\d]{1,15})(?: (.+))?$/.exec(text.trim()) ?? [];
  if (name) return new PosixError(name, reason?.slice(0, MAX_REASON_LENGTH));

  const { code, message } = new SystemError(text);
  return new PosixError(code, code === "EIO" ? message.slice(-MAX_REASON_LENGTH) : undefined);
}

/** As Python does, this escapes only the bytes that are not UTF-8, so a folder's name is the same in every path. */
export function parseName(bytes: Uint8Array): string {
  if (bytes.length === 0 || bytes.length > 2 * PATH_MAX || bytes.includes(0)) throw malformedReply();
  return escapeBytes(bytes).replace(ESCAPED_CHARACTER, (escaped) => escapeBytes(unescapeBytes(escaped)));
}

/** The policy judges this path, so it must be in normal form. */
export function parseRealPath(reply: Buffer): string {
  const path = parseName(reply);
  if (!path.startsWith("/") || (path !== "/" && /\/\.{0,2}(\/|$)/.test(path))) throw malformedReply();
  return path;
}

export function parseCount(reply: Buffer, max: number): number {
  const count = Number(digits(reply.toString()));
  if (count > max) throw malformedReply();
  return count;
}

export function parseStat(reply: Buffer): Stat {
  const [mode, size, dev, ino, nlink, uid, gid, blocks, atime, mtime, ctime] = reply.toString().split("|");

  return {
    mode: parseMode(mode),
    ...numbers({ size, dev, nlink, uid, gid, blocks }),
    ino: digits(ino),
    atime: parseTime(atime),
    mtime: parseTime(mtime),
    ctime: parseTime(ctime),
    // Neither Python nor busybox can ask for it.
    birthtime: "0",
  };
}

export function parseStatFs(reply: Buffer): StatFs {
  const [blockSize, blocks, freeBlocks, availableBlocks, files, freeFiles] = reply.toString().trim().split("|");
  return numbers({ blockSize, blocks, freeBlocks, availableBlocks, files, freeFiles });
}

/** Each entry ends in a slash and a newline. No name holds a slash. */
export function parseEntries(reply: Buffer): FolderEntry[] {
  const text = reply.toString("latin1");
  const entry = /(\w+) (\d+) \.\/([^/]+)\/\n/y;
  const entries: FolderEntry[] = [];

  while (entry.lastIndex < text.length) {
    const [, mode, ino, name] = entry.exec(text) ?? [];
    if (name === undefined || name === "." || name === "..") throw malformedReply();
    entries.push([parseName(Buffer.from(name, "latin1")), parseMode(mode) & FileType.mask, digits(ino)]);
  }
  return entries;
}

export function parseLock(reply: Buffer): RangeLock | null {
  if (reply.length === 0) return null;

  const [type, start, length] = reply.toString().split("|");
  if (type !== "shared" && type !== "exclusive") throw malformedReply();
  return [type, Number(digits(start)), Number(digits(length))];
}

function digits(text = ""): string {
  if (!/^\d{1,20}$/.test(text)) throw malformedReply();
  return text;
}

function numbers<Name extends string>(fields: Record<Name, string | undefined>): Record<Name, number> {
  const entries = Object.entries<string | undefined>(fields).map(([name, text]) => [name, Number(digits(text))]);
  return Object.fromEntries(entries);
}

function parseMode(hex = ""): number {
  if (!/^[\da-f]{1,4}$/.test(hex)) throw malformedReply();
  return parseInt(hex, 16);
}

function parseTime(text = ""): string {
  const [, seconds, fraction] = TIME.exec(text) ?? [];
  if (!seconds || !fraction) throw malformedReply();
  return String(BigInt(seconds) * 1_000_000_000n + BigInt(fraction));
}
