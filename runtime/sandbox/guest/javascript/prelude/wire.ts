/** JSON as it crosses the bridge. Integers beyond 2^53 are `bigint`s in a script. */

import { host } from "./natives.ts";

const { parse, stringify } = JSON;
const BIG_TAG = host.bigTag();
const NEGATIVE_ZERO = `${BIG_TAG}-0.0`;
/** Matches a number that `stringify` may have got wrong: a long one, or a zero that has lost its sign. */
const SUSPECT_NUMBER = /\d{16}|(?:^|[:,[])0(?:$|[,\]}])/;

export { stringify as quote };

export function decode(json: string): unknown {
  return json.includes(BIG_TAG) ? parse(json, reviveInteger) : parse(json);
}

/** Throws for what JSON cannot hold, such as a cycle. */
export function encode(value: unknown): string {
  try {
    const json = stringify(value) ?? "null";
    if (!SUSPECT_NUMBER.test(json)) return json;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  return stringify(value, encodeNumber);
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
