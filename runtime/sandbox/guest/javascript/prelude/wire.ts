/** JSON as it crosses the bridge. Integers beyond 2^53 are `bigint`s in a script. */

import { JsonCheck } from "./json_check.ts";
import { host } from "./natives.ts";

const { parse, stringify } = JSON;
const BIG_TAG = host.bigTag();
const NEGATIVE_ZERO = `${BIG_TAG}-0.0`;

export { stringify as quote };

export function decode(json: string): unknown {
  return json.includes(BIG_TAG) ? parse(json, reviveInteger) : parse(json);
}

/** Throws a `TypeError` for what JSON cannot hold, such as a `Set`, `NaN` or a cycle. */
export function encode(value: unknown): { json: string; isConverted: boolean } {
  const check = new JsonCheck();
  const problem = check.problemIn(value);
  if (problem) throw new TypeError(problem.replace(/^\./, ""));

  const json = stringify(value, check.hasSpecialNumber ? encodeNumber : undefined) ?? "null";
  return { json, isConverted: check.isConverted };
}

function reviveInteger(_key: string, value: unknown): unknown {
  if (typeof value !== "string" || !value.startsWith(BIG_TAG)) return value;
  return value === NEGATIVE_ZERO ? -0 : BigInt(value.slice(BIG_TAG.length));
}

function encodeNumber(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return BIG_TAG + value;
  if (typeof value !== "number") return value;
  if (Object.is(value, -0)) return NEGATIVE_ZERO;

  // Written out in full, a float such as 1e20 would be read back as an integer.
  const looksLikeBigInteger = Number.isInteger(value) && !Number.isSafeInteger(value);
  return looksLikeBigInteger ? BIG_TAG + value.toExponential() : value;
}
