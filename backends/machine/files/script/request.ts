/**
 * A sandbox is untrusted, so each request is validated. This avoids zod, because the file process must start quickly.
 */

import {
  type FileOperation,
  type FileOperations,
  MAX_TRANSFER_BYTES,
} from "../../../../runtime/sandbox/file_protocol.ts";

export type Request = { [Name in FileOperation]: [Name, ...Parameters<FileOperations[Name]>] }[FileOperation];

type Check = (value: unknown) => boolean;

const between = (min: number, max: number): Check => (value) =>
  Number.isSafeInteger(value) && Number(value) >= min && Number(value) <= max;
const listOf = (...checks: Check[]): Check => (value) =>
  Array.isArray(value) && value.length === checks.length && checks.every((check, index) => check(value[index]));

/** Only the lone surrogates that stand for bytes are allowed. Otherwise two strings could name one file. */
const NOT_A_NAME = /[\0\ud800-\udc7f\udd00-\udfff]/u;

const text: Check = (value) => typeof value === "string" && value.length < 16_384 && !NOT_A_NAME.test(value);
const path: Check = (value) => text(value) && String(value).startsWith("/");
const flag: Check = (value) => typeof value === "boolean";
const number = between(0, Number.MAX_SAFE_INTEGER);
const length = between(0, MAX_TRANSFER_BYTES);
const mode = between(0, 0o7777);
const owner = between(-1, 2 ** 32 - 1);
const time: Check = (value) => typeof value === "string" && /^(now|keep|-?\d{1,27})$/.test(value);
const lockType: Check = (value) => value === "shared" || value === "exclusive" || value === "none";
const lock = listOf(lockType, number, number);
const flags: Check = (value) => typeof value === "object" && value !== null && Object.values(value).every(flag);
const runs: Check = (value) => Array.isArray(value) && value.every(listOf(number, length));

const ARGUMENTS: Record<FileOperation, Check[]> = {
  stat: [path, flag],
  statfs: [path],
  readlink: [path],
  list: [path],
  access: [path, between(0, 7)],
  enter: [path],
  umask: [mode],
  mkdir: [path, mode],
  rmdir: [path],
  unlink: [path],
  rename: [path, path],
  link: [path, path, flag],
  symlink: [text, path],
  chmod: [path, mode, flag],
  chown: [path, owner, owner, flag],
  utime: [path, time, time, flag],
  permitRemoval: [path],
  open: [number, path, flags, mode, flag],
  close: [number],
  fstat: [number],
  fchmod: [number, mode],
  read: [number, number, length],
  write: [number, number],
  truncate: [number, number],
  sync: [number, flag],
  storeMapping: [number, runs],
  loadMapping: [number, number],
  lockFile: [number, lockType],
  lockRange: [number, lock],
  findLock: [number, lock],
};

export function isRequest(value: unknown, bytes: Uint8Array): value is Request {
  if (!Array.isArray(value) || !Object.hasOwn(ARGUMENTS, value[0]) || bytes.length > MAX_TRANSFER_BYTES) return false;

  const checks = ARGUMENTS[value[0] as FileOperation];
  return value.length === checks.length + 1 && checks.every((check, index) => check(value[index + 1]));
}
