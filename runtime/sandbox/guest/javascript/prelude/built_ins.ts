/** What V8 has on the standard objects, and this QuickJS lacks. */

import { define } from "./define.ts";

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
