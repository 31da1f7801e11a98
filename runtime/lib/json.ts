/** JSON that preserves integers of any size. Those beyond 2^53 are parsed as `bigint`. */

import { messageOf, ToolError } from "./errors.ts";
import { exceedsBytes, MAX_FRAME_BYTES, MAX_JSON_DEPTH, MIB } from "./limits.ts";
import { clip } from "./text.ts";

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** Every unsafe integer has at least this many digits. Text without them takes the fast path. */
const LONG_NUMBER = /\d{16}/;
const INTEGER = /^-?\d+$/;

/**
 * Throws a `SyntaxError` for malformed text, and a `ToolError` for text that is nested too deeply. `envelope` is the
 * number of levels that we put around the sender's data, which do not count against the limit.
 */
export function parseJson(text: string, { envelope = 0 }: { envelope?: number } = {}): unknown {
  checkDepth(text, envelope);
  return LONG_NUMBER.test(text) ? JSON.parse(text, reviveInteger) : JSON.parse(text);
}

/** Parses JSON that a library will pass to `JSON.stringify`, which rejects `bigint`. Large numbers become raw JSON. */
export function parseForRelay(text: string): unknown {
  return JSON.parse(
    text,
    (_key, value, { source = "" }: { source?: string } = {}) =>
      typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? JSON.rawJSON(source) : value,
  );
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    const text = JSON.stringify(value, null, indent) ?? "null";
    if (!LONG_NUMBER.test(text) && !hasNegativeZero(value)) return text;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  return JSON.stringify(value, replaceNumber, indent);
}

/** Serialises a call or a result. The size and depth limits of a frame apply, whichever transport carries it. */
export function encodeData(value: unknown, what: "call" | "result"): string {
  let json: string;
  try {
    json = stringifyJson(value);
  } catch (error) {
    const code = what === "call" ? "invalid_arguments" : "failed";
    throw new ToolError(code, `The ${what} is not JSON data: ${messageOf(error)}`);
  }

  if (exceedsBytes(json, MAX_FRAME_BYTES)) {
    const limit = `${MAX_FRAME_BYTES / MIB} MiB`;
    throw new ToolError("limit_exceeded", `The ${what} is larger than ${limit}. Handle the data in smaller parts.`);
  }
  checkDepth(json);
  return json;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A deep copy with sorted keys, so that equal values serialise to the same JSON. */
export function inKeyOrder(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inKeyOrder);
  if (!isRecord(value)) return value;

  const keys = Object.keys(value).filter((key) => value[key] !== undefined).sort();
  return Object.fromEntries(keys.map((key) => [key, inKeyOrder(value[key])]));
}

/** Rejects deeply nested JSON before anything recurses into it. */
export function checkDepth(text: string, envelope = 0): void {
  if (text.length <= MAX_JSON_DEPTH) return;

  let depth = -envelope;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if (char === "]" || char === "}") depth--;
    else if ((char === "[" || char === "{") && ++depth > MAX_JSON_DEPTH) {
      throw new ToolError("limit_exceeded", `The JSON is nested more than ${MAX_JSON_DEPTH} levels deep. Flatten it.`);
    }
  }
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

function reviveInteger(_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  return typeof value === "number" && !Number.isSafeInteger(value) && INTEGER.test(source) ? BigInt(source) : value;
}

/** `JSON.stringify` writes -0 as 0. Searching for it is much cheaper than always using a replacer. */
function hasNegativeZero(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return Object.is(value, -0);
  if ("toJSON" in value && typeof value.toJSON === "function" || ArrayBuffer.isView(value)) return false;
  return (Array.isArray(value) ? value : Object.values(value)).some(hasNegativeZero);
}

function replaceNumber(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return JSON.rawJSON(String(value));
  if (Object.is(value, -0)) return JSON.rawJSON("-0.0");

  // Written out in full, a float such as 1e20 would be read back as an integer.
  const looksLikeBigInteger = typeof value === "number" && Number.isInteger(value) && !Number.isSafeInteger(value);
  return looksLikeBigInteger ? JSON.rawJSON(value.toExponential()) : value;
}

/**
 * Returns the value, or the start of its JSON if that is longer than `maxChars`. Mask secrets first, because a secret
 * that is cut in two no longer matches.
 */
export function abridge(value: unknown, maxChars: number): unknown {
  const json = stringifyJson(value);
  return json.length > maxChars ? clip(json, maxChars) : value;
}
