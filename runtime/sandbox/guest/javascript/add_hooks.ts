/**
 * Inserts calls to the prelude: for `import()` and `import.meta`, for the errors that a script makes or catches, and to
 * lift QuickJS's limit on the arguments of a few built-ins.
 */

import type { CallExpression, Program } from "acorn";
import { descendants, type Edit, nameOf } from "./syntax.ts";

/** The methods that `prelude/long_calls.ts` can call with any number of arguments. */
const VARIADIC_METHODS = ["max", "min", "push", "fromCharCode", "fromCodePoint"];

/** Code that may read the stack of an error which it has made, and has not caught. */
const READS_STACK = /\bstack\b|getOwnPropertyNames/;

export function addHooks(program: Program, source: string): Edit[] {
  const readsStack = READS_STACK.test(source);
  const visits = descendants(program);

  // Wrapping one link of `a?.b().c` would stop the chain from short-circuiting.
  const optionalChains = new Set(visits.flatMap(({ node }) => node.type === "ChainExpression" ? node.start : []));

  return visits.flatMap(({ node }) => {
    if (node.type === "ImportExpression" || node.type === "MetaProperty" && node.meta.name === "import") {
      return [{ start: node.start, text: " __talaria." }];
    }

    if (readsStack && node.type === "NewExpression" && nameOf(node.callee)?.endsWith("Error")) {
      return [{ start: node.start, text: " __talaria.created(" }, { start: node.end, text: ")" }];
    }

    if (node.type === "CatchClause") {
      const name = node.param ? nameOf(node.param) : "__caught";
      const binding = node.param ? [] : [{ start: node.body.start, text: `(${name})` }];
      return name ? [...binding, { start: node.body.start + 1, text: `__talaria.caught(${name});` }] : [];
    }

    return node.type === "CallExpression" && !optionalChains.has(node.start) ? passAsArray(node, source) : [];
  });
}

/** Turns `Math.max(...items)` into `__talaria.spread(Math, "max", [...items])`. */
function passAsArray({ callee, arguments: args, start, end }: CallExpression, source: string): Edit[] {
  if (callee.type !== "MemberExpression" || callee.object.type === "Super") return [];

  const method = nameOf(callee.property) ?? "";
  const dot = callee.property.start - 1;
  const isSpread = VARIADIC_METHODS.includes(method) && args.some(({ type }) => type === "SpreadElement");
  if (!isSpread || !source.startsWith(`.${method}(`, dot)) return [];

  return [
    { start, text: " __talaria.spread(" },
    { start: dot, end: callee.end + 1, text: `, "${method}", [` },
    { start: end - 1, end, text: "])" },
  ];
}
