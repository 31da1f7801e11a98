/**
 * JSON that loses nothing. Integers beyond 2^53 are parsed as `bigint`. A float such as `2.0` and the order of keys are
 * kept beside the value, as `json_spelling.ts` describes.
 */

import { messageOf, ToolError } from "./errors.ts";
import { floatText, keysInOrder, spellingOf } from "./json_spelling.ts";
import { parseExactly, scanJson } from "./json_text.ts";
import { exceedsBytes, MAX_FRAME_BYTES, MAX_JSON_DEPTH, MIB } from "./limits.ts";
import { clip } from "./text.ts";

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
    isRawJSON(value: unknown): boolean;
  }
}

/**
 * Throws a `SyntaxError` for malformed text, and a `ToolError` for text that is nested too deeply. `envelope` is the
 * number of levels that we put around the sender's data, which do not count against the limit.
 */
export function parseJson(text: string, { envelope = 0 }: { envelope?: number } = {}): unknown {
  const isPlain = scanJson(text, envelope);
  const value = JSON.parse(text);
  return isPlain ? value : parseExactly(text);
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    const text = JSON.stringify(value, null, indent) ?? "null";
    if (isPlain(value)) return text;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    // This throws again for a cycle, and not for a `bigint`.
    JSON.stringify(value, (_key, item) => typeof item === "bigint" ? 0 : item);
  }
  return JSON.stringify(forRelay(value), null, indent) ?? "null";
}

/** The JSON of one field. A float that is passed by itself has lost its spelling. */
export function stringifyField<Holder extends object>(holder: Holder, key: keyof Holder & string): string {
  return floatText(holder, key) ?? stringifyJson(holder[key]);
}

/** The same text however the value was spelled, so that writing `2.0` for `2` cannot get a call past a rule. */
export function stringifyWithoutSpelling(value: unknown): string {
  return JSON.stringify(value, (_key, item) => exactNumber(item)) ?? "null";
}

/**
 * A copy that `JSON.stringify` writes exactly, for a library that will call that. Numbers that need it become raw JSON,
 * and an object whose keys JavaScript would reorder becomes a proxy.
 */
export function forRelay(given: unknown): unknown {
  const value = hasToJson(given) ? given.toJSON() : given;
  if (typeof value !== "object" || value === null || JSON.isRawJSON(value)) return exactNumber(value);
  if (value instanceof String || value instanceof Number || value instanceof Boolean) return value;

  const relayed = (item: unknown, key: string | number) => {
    const float = typeof item === "number" && floatText(value, String(key));
    return float ? JSON.rawJSON(float) : forRelay(item);
  };
  if (Array.isArray(value)) return value.map(relayed);

  const keys = keysInOrder(value);
  const copy = Object.fromEntries(keys.map((key) => [key, relayed(Reflect.get(value, key), key)]));
  if (!spellingOf(value)?.keys) return copy;
  return new Proxy(copy, { ownKeys: () => [...new Set([...keys, ...Reflect.ownKeys(copy)])] });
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

/** A deep copy with sorted keys and no spelling, so that equal values serialise to the same JSON. */
export function inKeyOrder(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inKeyOrder);
  if (!isRecord(value)) return value;

  const keys = Object.keys(value).filter((key) => value[key] !== undefined).sort();
  return Object.fromEntries(keys.map((key) => [key, inKeyOrder(value[key])]));
}

/** Rejects deeply nested JSON before anything recurses into it. */
export function checkDepth(text: string, envelope = 0): void {
  if (text.length > MAX_JSON_DEPTH) scanJson(text, envelope, { depthOnly: true });
}

/** Whether `JSON.stringify` writes the value exactly. Finding out is much cheaper than always making a copy. */
function isPlain(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "number" || !isAmbiguous(value);
  if (hasToJson(value)) return value instanceof Date;
  return !spellingOf(value) && (Array.isArray(value) ? value : Object.values(value)).every(isPlain);
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof value === "object" && value !== null && "toJSON" in value && typeof value.toJSON === "function";
}

/** `JSON.stringify` writes -0 as 0, and a float such as 1e20 in full, which would be read back as an integer. */
function isAmbiguous(value: number): boolean {
  return Object.is(value, -0) || (Math.abs(value) > Number.MAX_SAFE_INTEGER && Number.isFinite(value));
}

function exactNumber(value: unknown): unknown {
  if (typeof value === "bigint") return JSON.rawJSON(String(value));
  if (typeof value !== "number" || !isAmbiguous(value)) return value;
  return JSON.rawJSON(value === 0 ? "-0.0" : value.toExponential());
}

/**
 * Returns the value, or the start of its JSON if that is longer than `maxChars`. Mask secrets first, because a secret
 * that is cut in two no longer matches.
 */
export function abridge(value: unknown, maxChars: number): unknown {
  const json = stringifyJson(value);
  return json.length > maxChars ? clip(json, maxChars) : value;
}
