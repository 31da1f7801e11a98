import { stackOf } from "./errors.ts";

/** Adds members as non-enumerable properties, like the engine's own. */
export function define(target: object, members: object): void {
  for (const key of Reflect.ownKeys(members)) {
    Object.defineProperty(target, key, { ...Object.getOwnPropertyDescriptor(members, key), enumerable: false });
  }
}

// V8 has these methods, and this build of QuickJS lacks them.
define(Array, {
  async fromAsync(items: AsyncIterable<unknown>, map?: (item: unknown, index: number) => unknown, self?: unknown) {
    const source = items[Symbol.asyncIterator] || Symbol.iterator in Object(items) ? items : Array.from(items as never);
    const result: unknown[] = [];

    for await (const item of source) result.push(map ? await map.call(self, item, result.length) : item);
    return result;
  },
});

define(Error, {
  captureStackTrace(target: Error) {
    define(target, { stack: stackOf({ name: target.name, message: target.message, stack: new Error().stack }) });
  },
});

define(Symbol, { dispose: Symbol("Symbol.dispose"), asyncDispose: Symbol("Symbol.asyncDispose") });

// Closing an iterator helper fails in QuickJS if its source has no `return`, as those of arrays, maps and sets do not.
const iteratorHelper = Object.getPrototypeOf([].values().drop(0));
const closeHelper = iteratorHelper.return;

define(iteratorHelper, {
  return() {
    try {
      return closeHelper.call(this);
    } catch (error) {
      if (!(error instanceof TypeError) || error.message !== "not a function") throw error;
      return { value: undefined, done: true };
    }
  },
});
