/** The `events` package from npm, which is Node's module for other engines. */

import { load } from "../natives.ts";

export interface Emitter {
  emit(event: string, ...args: unknown[]): boolean;
  on(event: string, listener: (...args: never[]) => unknown): this;
}

const module = { exports: {} };

Reflect.apply(load("events.js").exports as () => void, undefined, [module, Reflect]);

export const exports = module.exports as new () => Emitter;
