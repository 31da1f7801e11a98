/**
 * Puts `process` out of sight. Seeing it, Emscripten would load a dozen `node:` modules as QuickJS starts, which costs
 * 60 ms. Only TypeScript needs any.
 */

const { get: loadProcess } = Object.getOwnPropertyDescriptor(globalThis, "process")!;
Reflect.deleteProperty(globalThis, "process");

export function nodeModule(): typeof import("node:module") {
  return loadProcess!().getBuiltinModule("node:module");
}
