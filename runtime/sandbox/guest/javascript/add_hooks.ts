/** Makes a script tell the prelude what QuickJS does not: the promises that it starts, and the errors that it catches. */

import type { AnyNode, Program } from "acorn";
import { descendants, type Edit, type Visit } from "./syntax.ts";

const PROMISE_METHODS = ["then", "catch", "finally"];
const LOOP_METHODS = ["forEach", "map", "flatMap"];

export function addHooks(program: Program): Edit[] {
  const visits = descendants(program);
  const asyncNames = new Set([...PROMISE_METHODS, ...visits.flatMap(namesOfAsyncFunction)]);

  /** Other calls are left alone, so that they cost no more than they did. */
  function givesPromise(callee: AnyNode): boolean {
    if (callee.type !== "MemberExpression") return isAsync(callee) || asyncNames.has(nameOf(callee) ?? "");
    return nameOf(callee.object) === "Promise" || asyncNames.has(nameOf(callee.property) ?? "");
  }

  /** The wrapper is another object, so a function with a name gets one only where its identity cannot matter. */
  function isAsyncCallback(node: AnyNode, parent: AnyNode): boolean {
    if (parent.type !== "CallExpression" || parent.callee === node) return false;

    const isLoop = LOOP_METHODS.includes(nameOf(Reflect.get(parent.callee, "property")) ?? "");
    return isAsync(node) || isLoop && asyncNames.has(nameOf(node) ?? "");
  }

  // To wrap a link of `a?.b().c` would keep the chain from stopping short.
  const optionalChains = new Set(visits.filter(({ node }) => node.type === "ChainExpression").map(startOf));

  return visits.flatMap(({ node, parent }) => {
    if (node.type === "ImportExpression") return [{ start: node.start, text: " __talaria." }];

    if (node.type === "CatchClause") {
      const name = node.param ? nameOf(node.param) : "__caught";
      const binding = node.param ? [] : [{ start: node.body.start, text: `(${name})` }];
      return name ? [...binding, { start: node.body.start + 1, text: `__talaria.caught(${name});` }] : [];
    }

    if (isAsyncCallback(node, parent)) return wrap(node, "watchCalls");

    const isPromise = node.type === "CallExpression" && givesPromise(node.callee) ||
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

/** Its own name, and that of the variable, method or field that it is the value of. */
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

function startOf({ node }: Visit): number {
  return node.start;
}
