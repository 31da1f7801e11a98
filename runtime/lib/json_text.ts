/** Reads JSON text for what `JSON.parse` would lose. */

import { ToolError } from "./errors.ts";
import { fromOrderedEntries, setSpelling } from "./json_spelling.ts";
import { MAX_JSON_DEPTH } from "./limits.ts";

const [QUOTE, BACKSLASH, DOT, ZERO, NINE] = [0x22, 0x5c, 0x2e, 0x30, 0x39];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
const [LOWER_E, UPPER_E] = [0x65, 0x45];

/** A number of up to this many digits is never rounded to a whole one, or to another. */
const EXACT_DIGITS = 15;

const INTEGER = /^-?\d+$/;
const NUMBER = /[-+.\deE]+/y;
const NUMERIC_KEY = /"(?:\d|\\u003\d){1,10}"\s*:/y;

/**
 * Whether `JSON.parse` loses nothing of the text. Throws if it is nested too deeply, before anything recurses into it.
 * With `depthOnly`, the answer is always false.
 */
export function scanJson(text: string, envelope: number, { depthOnly = false } = {}): boolean {
  let isPlain = !depthOnly;
  let depth = -envelope;

  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);

    if (char === QUOTE) {
      const first = text.charCodeAt(at + 1);
      if (isPlain && (isDigit(first) || first === BACKSLASH)) isPlain = endOfMatch(NUMERIC_KEY, text, at) === 0;
      at = endOfString(text, at);
    } else if (isPlain && isDigit(char)) {
      const start = at;
      let next = char;
      while (isDigit(next)) next = text.charCodeAt(++at);

      const hasFraction = next === DOT;
      if (hasFraction) next = text.charCodeAt(++at);
      while (isDigit(next)) next = text.charCodeAt(++at);

      const hasExponent = next === LOWER_E || next === UPPER_E;
      if (hasExponent) at = endOfMatch(NUMBER, text, at);
      if (hasExponent || at - start > EXACT_DIGITS || (hasFraction && text.charCodeAt(at - 1) === ZERO)) {
        isPlain = kindOfNumber(text.slice(start, at)) === "plain";
      }
      at--;
    } else if (char === CLOSE_ARRAY || char === CLOSE_OBJECT) {
      depth--;
    } else if ((char === OPEN_ARRAY || char === OPEN_OBJECT) && ++depth > MAX_JSON_DEPTH) {
      throw new ToolError("limit_exceeded", `The JSON is nested more than ${MAX_JSON_DEPTH} levels deep. Flatten it.`);
    }
  }
  return isPlain;
}

/** Parses text that is known to be valid. Large integers become `bigint`, and containers get their spelling. */
export function parseExactly(text: string): unknown {
  let at = 0;
  /** The text of the value that was read last, if it is a float that needs it. */
  let float: string | undefined;

  function nextToken(): string {
    while (" ,:\n\r\t".includes(text[at]!)) at++;
    return text[at]!;
  }

  function readValue(): unknown {
    const token = nextToken();
    float = undefined;

    if (token === '"') return JSON.parse(text.slice(at, at = endOfString(text, at) + 1));
    if (token === "[" || token === "{") {
      at++;
      const container = token === "[" ? readArray() : readObject();
      at++;
      float = undefined;
      return container;
    }
    if (token === "t" || token === "f" || token === "n") {
      at += token === "f" ? "false".length : "true".length;
      return token === "n" ? null : token === "t";
    }

    const source = text.slice(at, at = endOfMatch(NUMBER, text, at));
    const kind = kindOfNumber(source);
    if (kind === "float") float = source;
    return kind === "bigint" ? BigInt(source) : Number(source);
  }

  function readArray(): unknown[] {
    const items: unknown[] = [];
    let floats: Map<string, string> | undefined;

    while (nextToken() !== "]") {
      items.push(readValue());
      if (float) (floats ??= new Map()).set(String(items.length - 1), float);
    }
    if (floats) setSpelling(items, { floats });
    return items;
  }

  function readObject(): object {
    const entries: [string, unknown][] = [];
    let floats: Map<string, string> | undefined;

    while (nextToken() !== "}") {
      const key = readValue() as string;
      entries.push([key, readValue()]);
      if (float) (floats ??= new Map()).set(key, float);
      else floats?.delete(key);
    }
    return fromOrderedEntries(entries, floats);
  }

  return readValue();
}

/** A `float` here is one that `JSON.stringify` would write as an integer, or as `null`. */
function kindOfNumber(source: string): "plain" | "bigint" | "float" {
  const value = Number(source);
  if (Number.isFinite(value) && !Number.isInteger(value)) return "plain";
  if (!INTEGER.test(source)) return "float";
  return Number.isSafeInteger(value) ? "plain" : "bigint";
}

function isDigit(char: number): boolean {
  return char >= ZERO && char <= NINE;
}

/** 0 if the sticky pattern does not match there. */
function endOfMatch(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : 0;
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(quote - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}
