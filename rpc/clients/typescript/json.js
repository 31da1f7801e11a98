// @ts-check

/** JSON in which integers of any size stay exact. Node 20 has neither `JSON.rawJSON` nor a reviver's source text. */

import { randomUUID } from "node:crypto";

/** Starts a string that stands for a number. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

/**
 * An integer beyond 2^53 becomes a `bigint`.
 * @param {string} text
 */
export function parseJson(text) {
  if (!/(?<![\d.])\d{16}/.test(text)) return JSON.parse(text);

  const token = /"|-?\d[\d.eE+-]*/g;
  let marked = "";
  let copied = 0;
  for (let match; (match = token.exec(text));) {
    const [source] = match;
    if (source === '"') {
      token.lastIndex = endOfString(text, match.index) + 1;
    } else if (/^-?\d+$/.test(source) && !Number.isSafeInteger(Number(source))) {
      marked += `${text.slice(copied, match.index)}"${MARK}${source}"`;
      copied = token.lastIndex;
    }
  }
  if (copied === 0) return JSON.parse(text);

  return JSON.parse(
    marked + text.slice(copied),
    (_key, value) => typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/**
 * Throws a `TypeError` for a value that `JSON.stringify` would silently turn into another.
 * @param {unknown} value
 */
export function stringifyJson(value) {
  return (JSON.stringify(value, replace) ?? "null").replace(MARKED, "$1");
}

/**
 * @param {string} key
 * @param {unknown} value
 */
function replace(key, value) {
  if (typeof value === "bigint") return MARK + value;
  if (typeof value === "number") {
    if (!Number.isFinite(value)) throw notJson(key, String(value), "Use null or a string.");
    // Written in full, a float such as 1e20 would be read as an integer.
    return Math.abs(value) > Number.MAX_SAFE_INTEGER ? MARK + value.toExponential() : value;
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;

  if (value instanceof Map) {
    if ([...value.keys()].some((key) => typeof key === "object")) {
      throw notJson(key, "a Map whose keys are objects", "Use a list of pairs.");
    }
    return Object.fromEntries(value);
  }
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  if (Symbol.iterator in value && !(value instanceof String)) return [.../** @type {Iterable<unknown>} */ (value)];

  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (kind === "Promise") throw notJson(key, "a Promise", "Await it.");
  if (/^(ArrayBuffer|AsyncGenerator|Blob|DataView|File|ReadableStream|RegExp|Response)$/.test(kind)) {
    throw notJson(key, `of the type ${kind}`, "Convert it to text or to plain data.");
  }
  return value;
}

/**
 * @param {string} key
 * @param {string} what
 * @param {string} hint
 */
function notJson(key, what, hint) {
  return new TypeError(`${key === "" ? "The value" : `"${key}"`} is ${what}, which JSON cannot hold. ${hint}`);
}

/**
 * @param {string} text
 * @param {number} start
 */
function endOfString(text, start) {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}
