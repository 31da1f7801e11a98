/** Errors about arguments, with Node's codes and wording. */

import { util } from "../natives.ts";

export function withCode<Kind extends Error>(error: Kind, code: string): Kind & { code: string } {
  return Object.assign(error, { code });
}

/** `expected` completes "must be …". */
export function invalidType(name: string, expected: string, value: unknown): TypeError {
  const message = `The "${name}" argument must be ${expected}. Received ${describe(value)}`;
  return withCode(new TypeError(message), "ERR_INVALID_ARG_TYPE");
}

export function invalidValue(name: string, value: unknown, reason = "is invalid"): TypeError {
  const message = `The argument '${name}' ${reason}. Received ${util.inspect(value)}`;
  return withCode(new TypeError(message), "ERR_INVALID_ARG_VALUE");
}

export function checkInteger(name: string, value: unknown, min = 0, max = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") throw invalidType(name, "of type number", value);
  if (Number.isInteger(value) && value >= min && value <= max) return value;

  const range = Number.isInteger(value) ? `>= ${min} && <= ${max}` : "an integer";
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${value}`;
  throw withCode(new RangeError(message), "ERR_OUT_OF_RANGE");
}

export function checkCallback(value: unknown): (...args: unknown[]) => unknown {
  if (typeof value !== "function") throw invalidType("cb", "of type function", value);
  return value as () => unknown;
}

export function abortError(signal?: { reason: unknown }): Error & { code: string } {
  const error = new Error("The operation was aborted", { cause: signal?.reason });
  return Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
}

function describe(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object") return `an instance of ${value.constructor?.name ?? "Object"}`;
  return `type ${typeof value} (${util.inspect(value)})`;
}
