/** Returns Node's formatter the internals of errors, promises and iterators, which it would normally get from V8. */

import { define } from "../built_ins.ts";
import { stackOf } from "../errors.ts";
import { peek, util } from "../natives.ts";

export const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** An object that prints as an instance of the class `name` with these fields. */
export function showAs(name: string, fields: object): object {
  const Shown = Object.defineProperty(class {}, "name", { value: name });
  return Object.assign(new Shown(), fields);
}

define(Error.prototype, {
  [INSPECT](this: Error) {
    return Object.create(Object.getPrototypeOf(this), {
      ...Object.getOwnPropertyDescriptors(this),
      stack: { value: stackOf(this) },
      [INSPECT]: { value: undefined },
    });
  },
});

define(Promise.prototype, {
  [INSPECT](depth: number | null, options: object) {
    const state = peek(this);
    if (!state) return "Promise { <pending> }";
    if (depth !== null && depth < 0) return "[Promise]";

    const shown = util.inspect(Object.values(state)[0], { ...options, depth: depth === null ? null : depth - 1 });
    const text = "rejected" in state ? `<rejected> ${shown}` : shown;
    return text.includes("\n") ? `Promise {\n  ${text.replaceAll("\n", "\n  ")}\n}` : `Promise { ${text} }`;
  },
});

/** Reading an iterator consumes it, so each one is mapped to a function that creates an equivalent iterator. */
const iteratorFactories = new WeakMap<object, () => Iterable<unknown>>();

for (const { name, prototype } of [Map, Set]) {
  define(Object.getPrototypeOf(Reflect.construct(prototype.constructor, []).keys()), {
    [INSPECT](this: object, depth: number | null, options: object) {
      const items = util.inspect(Array.from(iteratorFactories.get(this)?.() ?? []), { ...options, depth });
      return `[${name} Iterator] {${items.slice(1, -1) || "  "}}`;
    },
  });

  for (const method of ["keys", "values", "entries"] as const) {
    const iterate: () => Iterable<unknown> = prototype[method];

    define(prototype, {
      [method]() {
        const iterator = iterate.call(this);
        iteratorFactories.set(iterator, () => iterate.call(this));
        return iterator;
      },
    });
  }
}
