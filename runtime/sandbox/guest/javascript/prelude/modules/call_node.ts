import { callPlatform } from "../call_platform.ts";
import { type NodeFunction, type NodeModule, PURE_FUNCTIONS } from "./pure_functions.ts";
import { copyOf } from "./value_copy.ts";

type Delegate = (...args: unknown[]) => unknown;

/** Functions that call the real module's in V8, with copies of their arguments. They return JSON data or bytes. */
export function fromNode<Module extends NodeModule>(module: Module): Record<NodeFunction<Module>, Delegate> {
  const delegate = (name: string): Delegate => (...args) => callPlatform("callNode", module, name, copyOf(args));
  return Object.fromEntries(PURE_FUNCTIONS[module].map((name) => [name, delegate(name)])) as Record<string, Delegate>;
}

/** Gives an object the `null` prototype that it lost on its way from V8. */
export function withoutPrototype(object: unknown): object {
  return Object.setPrototypeOf(object, null);
}
