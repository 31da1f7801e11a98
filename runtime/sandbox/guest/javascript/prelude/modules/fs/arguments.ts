/** Checks and converts the arguments of `fs`. A request with a malformed one would end the run. */

import { callPlatform } from "../../call_platform.ts";
import { Buffer, from } from "../../node/buffer.ts";
import { filePathOf } from "../../node/file_url.ts";
import { bytesOf } from "../../web/text_coding.ts";
import { URL } from "../../web/url.ts";
import { abortError, checkInteger, invalidType, invalidValue } from "../node_errors.ts";
import { constants } from "./constants.ts";

export interface Options {
  encoding?: string | null;
  flag?: unknown;
  mode?: unknown;
  signal?: AbortSignal;
  flush?: boolean;
  recursive?: boolean;
  force?: boolean;
  withFileTypes?: boolean;
  bigint?: boolean;
  throwIfNoEntry?: boolean;
}

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_SYNC } = constants;
const FLAG_LETTERS = /^(rs?|sr|[wa]x?|x[wa]|as|sa)\+?$/;

/** Bytes that are not UTF-8 become lone surrogates, as the file process expects. */
export function pathOf(given: unknown, name = "path"): string {
  let path;
  if (typeof given === "string") path = given.toWellFormed();
  else if (given instanceof Uint8Array) path = callPlatform("escapePath", given);
  else if (given instanceof URL) path = filePathOf(String(given));
  else throw invalidType(name, "of type string or an instance of Buffer or URL", given);

  if (path.includes("\0")) throw invalidValue(name, path, "must be a string, Uint8Array, or URL without null bytes");
  return path;
}

/** A name from the file process, in the encoding that the script asked for. */
export function encodeName(name: string, { encoding }: Options): string | Buffer {
  if ((encoding ?? "utf8") === "utf8" && name.isWellFormed()) return name;

  const bytes = from(callPlatform("unescapeBytes", name));
  return encoding === "buffer" ? bytes : bytes.toString(encoding ?? "utf8");
}

/** A string stands for the encoding. */
export function optionsOf<More = unknown>(given: unknown): Options & Partial<More> {
  const options = typeof given === "string" ? { encoding: given } : given ?? {};
  if (typeof options !== "object") throw invalidType("options", "one of type string or object", given);

  const { encoding, signal } = options as Options;
  if (encoding && encoding !== "buffer" && !Buffer.isEncoding(encoding)) {
    throw invalidValue("encoding", encoding, "is invalid encoding");
  }
  if (signal?.aborted) throw abortError(signal);
  return options;
}

export function dataOf(data: unknown, encoding?: string | null, name = "data"): Uint8Array {
  if (typeof data === "string") return from(data, encoding || "utf8");
  if (ArrayBuffer.isView(data)) return bytesOf(data);
  throw invalidType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

export function modeOf(given: unknown, fallback?: number): number {
  const mode = given ?? fallback;
  if (typeof mode !== "string") return checkInteger("mode", mode, 0, 2 ** 32 - 1) & 0o7777;

  if (!/^[0-7]+$/.test(mode)) throw invalidValue("mode", mode, "must be a 32-bit unsigned integer or an octal string");
  return parseInt(mode, 8) & 0o7777;
}

export function flagsOf(given: unknown): number {
  if (typeof given === "number") return given;
  if (typeof given !== "string" || !FLAG_LETTERS.test(given)) throw invalidValue("flags", given);

  const has = (letter: string, flags: number) => given.includes(letter) ? flags : 0;
  const access = has("+", O_RDWR) || (given.includes("r") ? O_RDONLY : O_WRONLY);
  return access | has("w", O_CREAT | O_TRUNC) | has("a", O_CREAT | O_APPEND) | has("x", O_EXCL) | has("s", O_SYNC);
}

/** A date, or seconds since 1970, as nanoseconds. Like libuv, it keeps only whole microseconds. */
export function timeOf(given: unknown): string {
  const isNumeric = typeof given === "number" || typeof given === "string";
  const microseconds = given instanceof Date ? 1000 * given.getTime() : isNumeric ? 1e6 * Number(given) : NaN;

  if (!(Math.abs(microseconds) < 1e23)) throw invalidType("time", "an instance of Date or an Time in seconds", given);
  return typeof given === "number" && given < 0 ? "now" : String(BigInt(Math.round(microseconds)) * 1000n);
}

export function ownerOf(uid: unknown, gid: unknown): [uid: number, gid: number] {
  return [checkInteger("uid", uid, -1, 2 ** 32 - 1), checkInteger("gid", gid, -1, 2 ** 32 - 1)];
}
