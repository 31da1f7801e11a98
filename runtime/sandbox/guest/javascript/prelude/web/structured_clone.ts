import { DOMException } from "../errors.ts";

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const BOXES = [Boolean, Number, String, BigInt];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef];

type View = new (buffer: unknown, offset: number, length: number) => object;

export function structuredClone(original: unknown): unknown {
  const copies = new Map<object, object>();

  function clone(value: unknown): unknown {
    if (typeof value === "function" || typeof value === "symbol" || UNCLONEABLE.some((kind) => value instanceof kind)) {
      throw new DOMException(`${String(value)} could not be cloned.`, "DataCloneError");
    }
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);

    const whole = copyWhole(value);
    copies.set(value, whole ?? emptyLike(value));
    return whole ?? fill(copies.get(value)!, value);
  }

  /** Copies a value of a type that cannot contain a cycle. Returns `undefined` for other types. */
  function copyWhole(value: object): object | undefined {
    // A blob cannot be changed, so it needs no copy.
    if (["Blob", "File"].includes(Reflect.get(value, Symbol.toStringTag))) return value;
    if (value instanceof Date) return new Date(value);
    if (value instanceof RegExp) return new RegExp(value);
    if (value instanceof ArrayBuffer) return value.slice(0);
    if (BOXES.some((box) => value instanceof box)) return Object(value.valueOf());
    if (!ArrayBuffer.isView(value)) return undefined;

    const Kind: View = Reflect.get(globalThis, Reflect.get(value, Symbol.toStringTag));
    return new Kind(clone(value.buffer), value.byteOffset, Reflect.get(value, "length") ?? value.byteLength);
  }

  function fill(copy: object, value: object): object {
    if (copy instanceof Map) (value as typeof copy).forEach((item, key) => copy.set(clone(key), clone(item)));
    else if (copy instanceof Set) (value as typeof copy).forEach((item) => copy.add(clone(item)));
    else {
      const enumerable = !(copy instanceof Error);
      const keys = enumerable ? Object.keys(value) : ["message", "stack", "cause"].filter((key) => key in value);

      for (const key of keys) {
        const item = clone(Reflect.get(value, key));
        Object.defineProperty(copy, key, { value: item, enumerable, writable: true, configurable: true });
      }
    }
    return copy;
  }

  return clone(original);
}

function emptyLike(value: object): object {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Error) return new (ERRORS.find(({ name }) => name === value.name) ?? Error)();
  return {};
}
