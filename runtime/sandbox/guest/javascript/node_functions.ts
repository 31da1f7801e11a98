/** The platform functions behind a script's `node:` modules. They call Deno's own, which load on first use. */

import { createRequire, isBuiltin } from "node:module";
import type { Copy } from "./prelude/modules/copy_format.ts";
import { COMPRESSIONS, type NodeModule, PURE_FUNCTIONS } from "./prelude/modules/pure_functions.ts";
import { rebuild } from "./rebuild_value.ts";

/** The names of exports that are plain data, and the same in every run. */
const CONSTANT = /^(constants|codes|[A-Z][A-Z_\d]+|kMaxLength|kStringMaxLength|builtinModules|isMainThread)$/;

let require: NodeJS.Require | undefined;

export const nodeFunctions = {
  callNode(module: NodeModule, name: string, args: Copy): unknown {
    const allowed: readonly string[] = PURE_FUNCTIONS[module];
    if (!allowed.includes(name)) throw new TypeError(`node:${module} does not offer ${name}.`);
    return builtIn(module)[name](...rebuild(args) as unknown[]);
  },

  isBuiltIn: (name: string): boolean => isBuiltin(name),

  /** The `typeof` of a module's export tells a typing mistake from something that a script's module lacks. */
  describeExport(module: string, name: string): { type: string; constant?: unknown } {
    const value = builtIn(module)[name];
    return { type: typeof value, constant: CONSTANT.test(name) ? value : undefined };
  },

  filePathOf: (url: string): string => builtIn("url").fileURLToPath(url),
  matchNames: (names: string[], pattern: string): boolean[] =>
    names.map((name) => builtIn("path/posix").matchesGlob(name, pattern)),

  compress(bytes: Uint8Array, name: typeof COMPRESSIONS[number], options: object, hexDictionary?: string): Uint8Array {
    if (!COMPRESSIONS.includes(name)) throw new TypeError(`node:zlib does not offer ${name}.`);

    const dictionary = hexDictionary ? Uint8Array.fromHex(hexDictionary) : undefined;

    // Deno's `zlib` needs the global that `strip_types.ts` has hidden. If it stayed, `matchesGlob` would fail on it.
    Object.assign(globalThis, { process: builtIn("process") });
    try {
      return builtIn("zlib")[`${name}Sync`](bytes, { ...options, dictionary, info: false });
    } finally {
      Reflect.deleteProperty(globalThis, "process");
    }
  },
  isUtf8: (bytes: Uint8Array): boolean => builtIn("buffer").isUtf8(bytes),
  crc32: (bytes: Uint8Array, start: number): number => builtIn("zlib").crc32(bytes, start),

  /** These two would ask for the process's folder, if their first path were not absolute. */
  resolvePath: (workspace: string, paths: Copy): string =>
    builtIn("path/posix").resolve(workspace, ...rebuild(paths) as unknown[]),
  relativePath: (from: string, to: string): string => builtIn("path/posix").relative(from, to),
};

export function builtIn(module: string): ReturnType<NodeJS.Require> {
  return (require ??= createRequire(import.meta.url))(`node:${module}`);
}
