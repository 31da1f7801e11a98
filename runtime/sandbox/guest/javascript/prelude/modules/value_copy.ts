/** Describes any value as JSON, exactly enough for Node's own functions to check, compare and print its copy in V8. */

import { bytesOf } from "../web/text_coding.ts";
import { URL, URLSearchParams } from "../web/url.ts";
import type { Copy, ObjectCopy } from "./copy_format.ts";

const KINDS = { Array, Date, RegExp, Error, Map, Set, WeakMap, WeakSet, ArrayBuffer, Number, String, Boolean };
const ALL_KINDS = Object.entries({ ...KINDS, URL, URLSearchParams, Function });

export function copyOf(root: unknown): Copy {
  const ids = new Map<unknown, number>();
  const copied = new Set<object>();
  const idOf = (value: unknown) => ids.get(value) ?? ids.set(value, ids.size).size - 1;

  function copy(value: unknown): Copy {
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (value === undefined) return { type: "undefined" };
    if (typeof value === "bigint") return { type: "bigint", text: String(value) };
    if (typeof value === "symbol") return { type: "symbol", id: idOf(value), text: value.description };
    if (Object.is(value, -0)) return { type: "number", text: "-0" };
    if (typeof value === "number") return Number.isFinite(value) ? value : { type: "number", text: String(value) };

    return copied.has(value) ? { type: "seen", id: idOf(value) } : copyObject(value);
  }

  function copyObject(value: object): ObjectCopy {
    copied.add(value);
    const kind = kindOf(value);
    const prototype = Object.getPrototypeOf(value);
    const isBuiltIn = prototype === Reflect.get(globalThis, kind)?.prototype;
    const entries: Iterable<unknown[]> = value instanceof Map || value instanceof Set ? value.entries() : [];

    return {
      type: "object",
      id: idOf(value),
      kind,
      args: argumentsOf(value).map(copy),
      items: Array.from(entries, ([key, item]) => [copy(key), kind === "Map" ? copy(item) : null]),
      fields: fieldsOf(value).map(([key, enumerable]) => [copy(key), copy(Reflect.get(value, key)), enumerable]),
      prototype: isBuiltIn ? undefined : prototype && { id: idOf(prototype), name: prototype.constructor?.name ?? "" },
    };
  }

  return copy(root);
}

function kindOf(value: object): string {
  if (Object.getPrototypeOf(value) === Object.prototype) return "Object";
  if (ArrayBuffer.isView(value)) return Reflect.get(value, Symbol.toStringTag);
  return ALL_KINDS.find(([, Kind]) => value instanceof Kind)?.[0] ?? "Object";
}

function argumentsOf(value: object): unknown[] {
  if (Array.isArray(value)) return [value.length];
  if (typeof value === "function") return [value.name];
  if (value instanceof RegExp) return [value.source, value.flags];
  if (value instanceof URL || value instanceof URLSearchParams) return [String(value)];
  if (value instanceof ArrayBuffer || value instanceof DataView) return Array.from(bytesOf(value));
  if (ArrayBuffer.isView(value)) return Array.from(value as Uint8Array);
  return [Date, Number, String, Boolean].some((Kind) => value instanceof Kind) ? [value.valueOf()] : [];
}

/** Node compares the enumerable own properties, and a few others of an error. */
function fieldsOf(value: object): [key: PropertyKey, enumerable: boolean][] {
  if (ArrayBuffer.isView(value)) return [];

  const isEnumerable = (key: PropertyKey) => Object.prototype.propertyIsEnumerable.call(value, key);
  const hidden = value instanceof Error ? ["name", "message", "cause", "errors"].filter((key) => key in value) : [];
  return [...new Set([...hidden, ...Reflect.ownKeys(value).filter(isEnumerable)])].map((
    key,
  ) => [key, isEnumerable(key)]);
}
