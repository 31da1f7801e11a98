/** QuickJS limits the arguments of a call. The built-ins that are given whole arrays get a long one in parts. */

import { define } from "./built_ins.ts";

type Variadic = (...args: never[]) => unknown;

const MAX_ARGUMENTS = 65_534;
const { apply } = Function.prototype;
const { slice } = Array.prototype;

/** How to combine the results of the parts. */
const COMBINERS = new Map<Variadic, (results: never[]) => unknown>([
  [Math.max, (results) => Math.max(...results)],
  [Math.min, (results) => Math.min(...results)],
  [Array.prototype.push, (lengths) => lengths.at(-1)],
  [String.fromCharCode, (texts) => texts.join("")],
  [String.fromCodePoint, (texts) => texts.join("")],
]);

for (const [method, combine] of COMBINERS) {
  define(method, {
    apply(self: unknown, args?: ArrayLike<unknown>) {
      if (!args || !(args.length > MAX_ARGUMENTS)) return apply.call(method, self, args);

      const results = [];
      for (let at = 0; at < args.length; at += MAX_ARGUMENTS) {
        results.push(apply.call(method, self, slice.call(args, at, at + MAX_ARGUMENTS)));
      }
      return combine(results as never[]);
    },
  });
}

/** Does `target[name](...args)`. */
export function spread(target: Record<string, Variadic>, name: string, args: never[]): unknown {
  return args.length > MAX_ARGUMENTS ? target[name]!.apply(target, args) : target[name]!(...args);
}
