/**
 * Instruments a script to report what QuickJS does not: the promises that it starts, and the errors that it catches.
 * Other hooks stand in for `import`, and lift QuickJS's limit on the arguments of a few built-ins.
 */

import type { AnyNode, CallExpression, Program } from "acorn";
import { descendants, type Edit, nameOf, type Visit } from "./syntax.ts";

const PROMISE_METHODS = ["then", "catch", "finally"];
const LOOP_METHODS = ["forEach", "map", "flatMap", "filter", "find", "findIndex", "some", "every", "reduce", "from"];
/** The methods that `prelude/long_calls.ts` can call with any number of arguments. */
const VARIADIC_METHODS = ["max", "min", "push", "fromCharCode", "fromCodePoint"];

interface HookOptions {
  source: string;
  /** Whether other runs share the script's functions. */
  keep: boolean;
  /** The names that may hold an async function. This script's are added. */
  asyncNames: Set<string>;
}

export function addHooks(program: Program, { source, keep, asyncNames }: HookOptions): Edit[] {
  const visits = descendants(program);
  const hasAsync = keep || visits.some(({ node }) => isAsync(node));
  for (const name of hasAsync ? namesThatMayBeAsync(visits) : []) asyncNames.add(name);

  /** Only calls that may return a promise are wrapped, so that other calls do not get slower. */
  function returnsPromise(callee: AnyNode): boolean {
    if (callee.type !== "MemberExpression") return mayBeAsync(callee);

    const method = nameOf(callee.property) ?? "";
    if (nameOf(callee.object) === "Promise" || PROMISE_METHODS.includes(method)) return true;
    return mayBeAsync(callee) || (method === "call" || method === "apply") && mayBeAsync(callee.object);
  }

  function mayBeAsync(node: AnyNode): boolean {
    if (!hasAsync || node.type === "Super") return false;
    if ("params" in node) return isAsync(node);

    const name = nameOf(node.type === "MemberExpression" && !node.computed ? node.property : node);
    return name === undefined || asyncNames.has(name);
  }

  /** A wrapper is a different object, so a named function is wrapped only where its identity cannot matter. */
  function isAsyncCallback(node: AnyNode, parent: AnyNode): boolean {
    if (parent.type !== "CallExpression" || parent.callee === node) return false;
    if (isAsync(node)) return true;

    const method = nameOf(Reflect.get(parent.callee, "property")) ?? "";
    const isLoopBody = LOOP_METHODS.includes(method) && node === parent.arguments[method === "from" ? 1 : 0];
    return isLoopBody && /^(Identifier|MemberExpression)$/.test(node.type) && mayBeAsync(node);
  }

  // Wrapping one link of `a?.b().c` would stop the chain from short-circuiting.
  const optionalChains = new Set(visits.flatMap(({ node }) => node.type === "ChainExpression" ? node.start : []));

  return visits.flatMap(({ node, parent }) => {
    if (node.type === "ImportExpression") return [{ start: node.start, text: " __talaria." }];
    if (node.type === "MetaProperty" && node.meta.name === "import") {
      return [{ start: node.start, text: " __talaria." }];
    }

    if (node.type === "CatchClause") {
      const name = node.param ? nameOf(node.param) : "__caught";
      const binding = node.param ? [] : [{ start: node.body.start, text: `(${name})` }];
      return name ? [...binding, { start: node.body.start + 1, text: `__talaria.caught(${name});` }] : [];
    }

    if (isAsyncCallback(node, parent)) return wrap(node, "watchCalls");

    const isCall = node.type === "CallExpression";
    if (isCall && nameOf(Reflect.get(node.callee, "property")) === "withResolvers") return wrap(node, "watchResolvers");

    const isPromise = isCall && returnsPromise(node.callee) ||
      node.type === "NewExpression" && nameOf(node.callee) === "Promise";
    const isLink = optionalChains.has(node.start) && parent.type !== "ChainExpression";
    const isWatched = isPromise && !isLink && !["AwaitExpression", "NewExpression"].includes(parent.type);

    const spreading = isCall && !optionalChains.has(node.start) ? passAsArray(node, source) : [];
    return isWatched ? [...wrap(node, "watch"), ...spreading] : spreading;
  });
}

function wrap({ start, end }: AnyNode, hook: string): Edit[] {
  return [{ start, text: ` __talaria.${hook}(` }, { start: end, text: ")" }];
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

/**
 * An async function can reach any variable, parameter or property. So this leaves out only the names that the script
 * just calls or passes on, as it does `push` and `Number`, or gives to functions that are not async.
 */
function namesThatMayBeAsync(visits: Visit[]): string[] {
  const partsOfCalls = new Set(visits.flatMap(({ node, parent }) => parent.type === "CallExpression" ? node : []));

  return visits.flatMap(({ node, parent }) => {
    const isMethod = parent.type === "MemberExpression" && parent.property === node && !parent.computed;
    const isOnlyRead = partsOfCalls.has(isMethod ? parent : node);
    return isOnlyRead || namesSyncFunction(node, parent) ? [] : nameOf(node) ?? [];
  });
}

function namesSyncFunction(name: AnyNode, parent: AnyNode): boolean {
  if (name !== Reflect.get(parent, "id") && name !== Reflect.get(parent, "key")) return false;

  const value: AnyNode = Reflect.get(parent, "init") ?? Reflect.get(parent, "value") ?? parent;
  return "params" in value && !isAsync(value);
}

function isAsync(node: AnyNode): boolean {
  return "async" in node && node.async && !node.generator;
}
