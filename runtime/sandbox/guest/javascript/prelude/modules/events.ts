/** The `events` package from npm, which is Node's module for other engines. */

import { load } from "../natives.ts";
import { watch } from "../rejections.ts";

export interface Emitter {
  emit(event: string, ...args: unknown[]): boolean;
  on(event: string, listener: (...args: never[]) => unknown): this;
}

const module = { exports: {} };

// The package calls listeners through `Reflect.apply`, which is where an async one's rejection can be watched.
Reflect.apply(load("events.js").exports as () => void, undefined, [module, {
  ownKeys: Reflect.ownKeys,
  apply: (listener: () => unknown, self: unknown, args: unknown[]) => watch(Reflect.apply(listener, self, args)),
}]);

export const exports = module.exports as new () => Emitter;
