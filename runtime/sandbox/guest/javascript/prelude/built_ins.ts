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
    define(target, { stack: new Error().stack });
  },
});
