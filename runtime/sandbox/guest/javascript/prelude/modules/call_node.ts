import type { NodeFunction, NodeModule } from "../../node_functions.ts";
import { callPlatform } from "../call_platform.ts";
import { copyOf } from "./value_copy.ts";

type Delegate = (...args: unknown[]) => unknown;

/** Functions that call the real module's in V8, with copies of their arguments. They return JSON data or bytes. */
export function fromNode<Module extends NodeModule, Name extends NodeFunction<Module>>(
  module: Module,
  ...names: Name[]
): Record<Name, Delegate> {
  const delegate = (name: Name): Delegate => (...args) => callPlatform("callNode", module, name, copyOf(args));
  return Object.fromEntries(names.map((name) => [name, delegate(name)])) as Record<Name, Delegate>;
}

/** Gives an object the `null` prototype that it lost on its way from V8. */
export function withoutPrototype(object: unknown): object {
  return Object.setPrototypeOf(object, null);
}
