/** The operations of the file process, with Node's errors. */

import type { FileOperation, FileOperations } from "../../../../../file_protocol.ts";
import { type Answer, host } from "../../natives.ts";
import { process } from "../../node/process.ts";
import { EXIT, hasEnded } from "../../outcome.ts";
import { ERRORS } from "./constants.ts";

/** As in `file_protocol.ts`, which QuickJS does not have. */
export const MAX_TRANSFER_BYTES = 256 * 1024;
export const MAX_PATH_LENGTH = 4095;

/** Where a package from the registry is told that its files are. */
const PACKAGE_PATH = /^\/node_modules\/(@[^/]+\/)?[^/@]+@\d/;

/** TypeScript tries its own path in capitals, as a test of case. That must not ask the user for approval. */
const CASE_PROBE = /\/NODE_MODULES\/TYPESCRIPT[@/]/;

const { parse, stringify } = JSON;

/** What an error says about the call that failed. The paths are as the script gave them. */
export interface Context {
  syscall: string;
  path?: string;
  dest?: string;
}

export type SystemError = Error & Context & { code: string; errno: number };

export function systemError(code: string, context: Context, reason?: string): SystemError {
  const [number, description] = ERRORS[code] ?? [ERRORS.EIO![0], "unknown error"];
  const { syscall, path, dest } = context;
  const paths = [path, dest].flatMap((each) => each === undefined ? [] : ` '${each}'`).join(" ->");

  const error = new Error(`${code}: ${description}, ${syscall}${paths}${reason ? `\n${reason}` : ""}`);
  return Object.assign(error, { errno: -number, code }, context);
}

export function isSystemError(error: unknown, ...codes: string[]): error is SystemError {
  return error instanceof Error && "syscall" in error && (codes.length === 0 || codes.includes(Object(error).code));
}

/** Returns `undefined` if the work fails with one of these codes or, without any, for whatever reason. */
export function unlessFailing<Value>(codes: string[], work: () => Value): Value | undefined {
  try {
    return work();
  } catch (error) {
    if (!isSystemError(error, ...codes)) throw error;
  }
}

/** Links and `..` are left for the file process to resolve. */
export function absolute(path: string, context: Context): string {
  if (path === "" || CASE_PROBE.test(path)) throw systemError("ENOENT", context);
  if (PACKAGE_PATH.test(path)) throw systemError("ENOENT", context, "A package can only import its own files.");

  const whole = path.startsWith("/") ? path : `${process.cwd()}/${path}`;
  if (whole.length > MAX_PATH_LENGTH) throw systemError("ENAMETOOLONG", context);
  return whole;
}

export function call<Name extends FileOperation>(
  context: Context,
  ...request: [Name, ...Parameters<FileOperations[Name]>]
): ReturnType<FileOperations[Name]> {
  return send(context, request) as ReturnType<FileOperations[Name]>;
}

/** For an operation whose first argument is a path. */
export function callOn<Name extends FileOperation>(
  context: Context & { path: string },
  name: Name,
  ...rest: Parameters<FileOperations[Name]> extends [string, ...infer Rest] ? Rest : never
): ReturnType<FileOperations[Name]> {
  return send(context, [name, absolute(context.path, context), ...rest]) as ReturnType<FileOperations[Name]>;
}

/** Fills `target`, unless the file ends first. Returns how many bytes were read. */
export function readAt(context: Context, handle: number, position: number, target: Uint8Array): number {
  for (let filled = 0;;) {
    const wanted = Math.min(target.length - filled, MAX_TRANSFER_BYTES);
    const bytes = new Uint8Array(send(context, ["read", handle, position + filled, wanted]) as ArrayBuffer);

    target.set(bytes, filled);
    filled += bytes.length;
    if (bytes.length < wanted || filled === target.length) return filled;
  }
}

/** Writes all the bytes, and returns the position after them. */
export function writeAt(context: Context, handle: number, position: number, bytes: Uint8Array): number {
  for (let written = 0; written < bytes.length;) {
    const part = new Uint8Array(bytes.subarray(written, written + MAX_TRANSFER_BYTES)).buffer;
    const [count, end] = send(context, ["write", handle, position], part) as ReturnType<FileOperations["write"]>;
    [written, position] = [written + count, end];
  }
  return position;
}

function send(context: Context, request: unknown[], bytes?: ArrayBuffer): unknown {
  if (hasEnded()) throw EXIT;

  const reply = host.file(stringify(request), bytes);
  if (typeof reply !== "string") return reply;

  const { value, error }: Answer = parse(reply);
  if (error) throw systemError(String(error.code), context, error.message);
  return value;
}
