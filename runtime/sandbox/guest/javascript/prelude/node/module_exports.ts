/** What an `import` sees of a module, whatever its kind. */

import { util } from "../natives.ts";
import { INSPECT } from "./inspection.ts";

export type Getter = () => unknown;

export interface Exports {
  /** `seen` has the modules that are being searched already, which `export *` may lead back to. */
  names(seen?: Set<Exports>): string[];
  find(name: string, seen?: Set<Exports>): Getter | undefined;
}

const namespaces = new WeakMap<Exports, object>();

/** `isEsm` says that `value` is the namespace of an ES module that was converted to CommonJS. */
export function exportsOfValue(value: unknown, isEsm = false): Exports {
  const object = Object(value);
  const has = (name: string) =>
    name in object ? !(name in Object.prototype) || Object.hasOwn(object, name) : object[name] !== undefined;

  return {
    names: () => [...new Set([...isEsm ? [] : ["default"], ...object === value ? Object.keys(object) : []])],

    find(name) {
      if (name === "default" && !isEsm) return () => value;
      if (!has(name)) return undefined;

      const atImport = object[name];
      return isEsm ? () => object[name] : () => atImport;
    },
  };
}

/** The getter of an export or, for a `name` of `null`, of the namespace. */
export function importFrom(exports: Exports, name: string | null, specifier: string): Getter {
  const getter = name === null ? () => namespaceOf(exports) : exports.find(name);
  if (getter) return getter;
  throw new SyntaxError(`The requested module '${specifier}' does not provide an export named '${name}'`);
}

export function namespaceOf(exports: Exports): object {
  if (namespaces.has(exports)) return namespaces.get(exports)!;

  const getters = new Map<PropertyKey, Getter | undefined>([
    [Symbol.toStringTag, () => "Module"],
    [INSPECT, () => inspect],
  ]);

  function getterOf(key: string | symbol): Getter | undefined {
    if (!getters.get(key) && typeof key === "string") getters.set(key, exports.find(key));
    return getters.get(key);
  }

  const inspect = (depth: number | null, options: object) =>
    `[Module: null prototype] ${util.inspect({ ...namespace }, { ...options, depth })}`;

  const namespace: object = new Proxy(Object.create(null), {
    get: (_target, key) => getterOf(key)?.(),
    has: (_target, key) => typeof key === "string" && exports.names().includes(key),
    ownKeys: () => exports.names().sort(),
    set: () => false,
    defineProperty: () => false,
    deleteProperty: () => false,

    getOwnPropertyDescriptor(_target, key) {
      const getter = typeof key === "string" && getterOf(key);
      return getter ? { value: getter(), writable: true, enumerable: true, configurable: true } : undefined;
    },
  });

  namespaces.set(exports, namespace);
  return namespace;
}
