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
 * The entries of a plain object or a `Map`. Throws where one would be lost: for a class's methods, or a missing value.
 * @template Value
 * @param {Readonly<Record<string, Value>> | ReadonlyMap<string, Value>} given
 * @param {string} option
 * @returns {[string, Value][]}
 */
export function entriesOf(given, option) {
  const hasMethods = !isPlain(given) && Object.getOwnPropertyNames(Object.getPrototypeOf(given)).length > 1;
  if (hasMethods && !(given instanceof Map)) {
    throw new TypeError(`${option}: Pass a plain object, not an instance of ${given.constructor.name}.`);
  }

  const entries = given instanceof Map ? [...given] : Object.entries(given);
  const [name, value] = entries.find(([, value]) => value === undefined || value === null) ?? [];
  if (name !== undefined) throw new TypeError(`${option}.${name} is ${value}. Give it a value, or leave it out.`);
  return entries;
}

/**
 * @this {Record<string, unknown>}
 * @param {string} key
 * @param {unknown} value
 */
function replace(key, value) {
  if (value === null && this[key] instanceof Date) throw notJson(key, "an invalid Date", "Use null or a string.");
  // An object's methods are left out, as they always are in JSON.
  if ((typeof value === "function" || typeof value === "symbol") && (key === "" || Array.isArray(this))) {
    throw notJson(key, `a ${typeof value}`, "Use plain data.");
  }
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
    const object = Object.fromEntries(value);
    if (Object.keys(object).length === value.size) return object;
    throw notJson(key, "a Map with two keys that are the same as text", "Use a list of pairs.");
  }
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  if (Symbol.iterator in value && !(value instanceof String)) return [.../** @type {Iterable<unknown>} */ (value)];

  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if ("then" in value && typeof value.then === "function") throw notJson(key, "a Promise", "Await it.");
  if (Symbol.asyncIterator in value) throw notJson(key, "a stream or a cursor", "Collect its items in a list.");
  if (/^(ArrayBuffer|Blob|DataView|File|RegExp|Response|WeakMap|WeakSet)$/.test(kind) || hasOnlyGetters(value)) {
    throw notJson(key, `of the type ${value.constructor.name}`, "Convert it to text or to plain data.");
  }
  return value;
}

/**
 * Also true of an object from another realm, as in Jest.
 * @param {object} value
 */
function isPlain(value) {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * Such an instance keeps its data in private fields, and would be written as `{}`.
 * @param {object} value
 */
function hasOnlyGetters(value) {
  if (isPlain(value) || Object.keys(value).length > 0) return false;
  return Object.values(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(value))).some(({ get }) => get);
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
