/**
 * Instruments a script to report what QuickJS does not: the promises that it starts, and the errors that it catches.
 */

import type { AnyNode, Program } from "acorn";
import { descendants, type Edit, type Visit } from "./syntax.ts";

const PROMISE_METHODS = ["then", "catch", "finally"];
const LOOP_METHODS = ["forEach", "map", "flatMap"];

export function addHooks(program: Program): Edit[] {
  const visits = descendants(program);
  const asyncNames = new Set([...PROMISE_METHODS, ...visits.flatMap(namesOfAsyncFunction)]);

  /** Only calls that are likely to return a promise are wrapped, so that other calls do not get slower. */
  function returnsPromise(callee: AnyNode): boolean {
    if (callee.type !== "MemberExpression") return isAsync(callee) || asyncNames.has(nameOf(callee) ?? "");
    return nameOf(callee.object) === "Promise" || asyncNames.has(nameOf(callee.property) ?? "");
  }

  /** A wrapper is a different object, so a named function is wrapped only where its identity cannot matter. */
  function isAsyncCallback(node: AnyNode, parent: AnyNode): boolean {
    if (parent.type !== "CallExpression" || parent.callee === node) return false;

    const isLoop = LOOP_METHODS.includes(nameOf(Reflect.get(parent.callee, "property")) ?? "");
    return isAsync(node) || isLoop && asyncNames.has(nameOf(node) ?? "");
  }

  // Wrapping one link of `a?.b().c` would stop the chain from short-circuiting.
  const optionalChains = new Set(visits.flatMap(({ node }) => node.type === "ChainExpression" ? node.start : []));

  return visits.flatMap(({ node, parent }) => {
    if (node.type === "ImportExpression") return [{ start: node.start, text: " __talaria." }];

    if (node.type === "CatchClause") {
      const name = node.param ? nameOf(node.param) : "__caught";
      const binding = node.param ? [] : [{ start: node.body.start, text: `(${name})` }];
      return name ? [...binding, { start: node.body.start + 1, text: `__talaria.caught(${name});` }] : [];
    }

    if (isAsyncCallback(node, parent)) return wrap(node, "watchCalls");

    const isPromise = node.type === "CallExpression" && returnsPromise(node.callee) ||
      node.type === "NewExpression" && nameOf(node.callee) === "Promise";
    const isLink = optionalChains.has(node.start) && parent.type !== "ChainExpression";
    return isPromise && !isLink && !["AwaitExpression", "NewExpression"].includes(parent.type)
      ? wrap(node, "watch")
      : [];
  });
}

function wrap({ start, end }: AnyNode, hook: string): Edit[] {
  return [{ start, text: ` __talaria.${hook}(` }, { start: end, text: ")" }];
}

/** An async function's own name, and the name of the variable, method or field that holds it. */
function namesOfAsyncFunction({ node, parent }: Visit): string[] {
  if (!isAsync(node)) return [];

  const names = [Reflect.get(node, "id"), Reflect.get(parent, "id"), Reflect.get(parent, "key")];
  return names.flatMap((name) => nameOf(name) ?? []);
}

function isAsync(node: AnyNode): boolean {
  return "async" in node && node.async && !node.generator;
}

function nameOf(node?: AnyNode | null): string | undefined {
  return node && "name" in node ? node.name : undefined;
}
