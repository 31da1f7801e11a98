/** Builds in V8 the equal of a value that `prelude/modules/value_copy.ts` has described. */

import type { Copy, ObjectCopy } from "./prelude/modules/copy_format.ts";

type Constructor = new (...args: unknown[]) => object;

const TYPED_ARRAY = /^(Big)?(Int|Uint|Float)\d+(Clamped)?Array$/;
const CONSTRUCTED = /^(Array|Date|RegExp|Error|Map|Set|WeakMap|WeakSet|URL|URLSearchParams|Number|String|Boolean)$/;

export function rebuild(root: Copy): unknown {
  /** Objects and symbols by id, so that the same one is the same everywhere. */
  const built = new Map<number, unknown>();
  const prototypes = new Map<number, object>();

  function valueOf(copy: Copy): unknown {
    if (typeof copy !== "object" || copy === null) return copy;

    switch (copy.type) {
      case "undefined":
        return undefined;
      case "number":
        return Number(copy.text);
      case "bigint":
        return BigInt(copy.text);
      case "symbol":
        return built.getOrInsert(copy.id, Symbol(copy.text));
      case "seen":
        return built.get(copy.id);
      case "object":
        return objectOf(copy);
    }
  }

  function objectOf({ id, kind, args, items, fields, prototype }: ObjectCopy): object {
    const object = create(kind, args.map(valueOf));
    built.set(id, object);

    for (const [key, value] of items) {
      if (object instanceof Map) object.set(valueOf(key), valueOf(value));
      if (object instanceof Set) object.add(valueOf(key));
    }
    for (const [key, value, enumerable] of fields) {
      const property = { value: valueOf(value), enumerable, writable: true, configurable: true };
      Reflect.defineProperty(object, valueOf(key) as PropertyKey, property);
    }

    if (prototype === undefined) return object;
    const subclass = prototype &&
      prototypes.getOrInsertComputed(prototype.id, () => subclassOf(object, prototype.name));
    return Object.setPrototypeOf(object, subclass);
  }

  return valueOf(root);
}

function create(kind: string, args: unknown[]): object {
  if (kind === "Function") return Object.defineProperty(() => {}, "name", { value: args[0] });
  if (kind === "ArrayBuffer") return Uint8Array.from(args as number[]).buffer;
  if (kind === "DataView") return new DataView(Uint8Array.from(args as number[]).buffer);

  if (TYPED_ARRAY.test(kind)) return Reflect.construct(Reflect.get(globalThis, kind), [args]);
  return CONSTRUCTED.test(kind) ? Reflect.construct(Reflect.get(globalThis, kind), args) : {};
}

function subclassOf(object: object, name: string): object {
  const Base: Constructor = Object.getPrototypeOf(object).constructor;
  return Object.defineProperty(class extends Base {}, "name", { value: name }).prototype;
}
