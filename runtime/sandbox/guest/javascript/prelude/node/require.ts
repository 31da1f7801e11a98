/** Node's modules. Each is a file in `modules/`, which QuickJS compiles only when a script asks for it. */

import { callPlatform } from "../call_platform.ts";
import { load, machine } from "../natives.ts";

const MODULES = "assert buffer child_process crypto events module os path process querystring timers url util".split(
  " ",
);

/** The modules that are a member of another. */
const MEMBERS = new Map([
  ["assert/strict", "strict"],
  ["path/posix", "posix"],
  ["timers/promises", "promises"],
  ["util/types", "types"],
]);

const HINTS: [modules: RegExp, hint: string][] = [
  [/^(fs|glob)/, "For files, use await tools.read_file({ path }), tools.write_file and tools.list_files."],
  [/^(https?|net|axios|node-fetch|undici)$/, "For the network, use fetch, which is a global."],
  [/^perf_hooks/, "performance is a global."],
];

const GENERAL_HINT = `Tools are globals: await tools.read_file({ path }). The modules are ${MODULES.join(", ")}.`;

/** What the language and libraries look for on any object. */
const PROBED = /^(then|toJSON|default|__esModule)$/;

const loaded = new Map<string, object>();

export function require(name: unknown): object {
  if (isPackage(name)) return loadPackage(name, "MODULE_NOT_FOUND").exports as object;

  const bare = String(name).replace(/^node:/, "");
  if (MEMBERS.has(bare)) return Reflect.get(require(bare.split("/")[0]), MEMBERS.get(bare)!);

  if (!MODULES.includes(bare)) {
    const hint = HINTS.find(([modules]) => modules.test(bare))?.[1] ?? GENERAL_HINT;
    throw new Error(`A script cannot import or require "${name}". ${hint}`);
  }

  if (bare === "process") return Reflect.get(globalThis, "process");
  if (!loaded.has(bare)) loaded.set(bare, explainGaps(load(`modules/${bare}.ts`).exports, bare));
  return loaded.get(bare)!;
}

/** What an `import` binds: one export, or without `member` the whole namespace. */
export function imported(name: unknown, member?: string | null): unknown {
  if (isPackage(name)) {
    const { exports, isEsm } = loadPackage(name, "ERR_MODULE_NOT_FOUND");
    const namespace = isEsm ? Object(exports) : { ...Object(exports), default: exports };
    if (!member) return namespace;
    if (member in namespace || member in Object(exports)) return namespace[member] ?? Object(exports)[member];
    throw new SyntaxError(`The requested module '${name}' does not provide an export named '${member}'`);
  }

  const exports = require(name);
  if (member === "default") return exports;
  if (!member) return explainGaps({ ...exports, default: exports }, String(name).replace(/^node:/, ""));

  const value = Reflect.get(exports, member);
  if (value !== undefined) return value;
  throw new SyntaxError(`The requested module '${name}' does not provide an export named '${member}'`);
}

function isPackage(name: unknown): name is string {
  return typeof name === "string" && !/^(node:|\.|\/)/.test(name) && !MODULES.includes(name) && !MEMBERS.has(name) &&
    !callPlatform("isBuiltIn", name);
}

function loadPackage(name: string, code: string): { exports: unknown; isEsm: boolean } {
  return Reflect.apply(load("modules/packages.ts").exports as () => never, undefined, [name, code, requireForPackage]);
}

/** A bundle requires all its built-in modules at its top, so one that we lack fails only when it is used. */
function requireForPackage(name: string): unknown {
  const bare = name.replace(/^node:/, "");
  return isPackage(name) || MODULES.includes(bare) || MEMBERS.has(bare) ? require(name) : explainGaps({}, bare);
}

/** A script has no file, so it counts as one in the workspace. */
export function importMeta(): { dirname: string; filename: string; url: string; main: boolean } {
  const dirname = machine().workspace;
  const filename = `${dirname}/script.js`;
  return { dirname, filename, url: fileUrlOf(filename), main: true };
}

export function fileUrlOf(path: string): string {
  return callPlatform("changeUrl", "file:///", "pathname", path.replace(/[%\\\n\r\t]/g, encodeURIComponent)).href;
}

/** Makes an export that only Node's module has fail by name: a function when it is called, anything else at once. */
function explainGaps(exports: object, module: string): object {
  const fallback = new Proxy(Object.create(Object.getPrototypeOf(exports)), {
    get(target, key, receiver) {
      if (typeof key === "symbol" || key in target || PROBED.test(key)) return Reflect.get(target, key, receiver);

      function unsupported(): never {
        throw new Error(`${module}.${String(key)} is not supported in a script. Use Python, or run a program for it.`);
      }

      const type = callPlatform("typeOfExport", module, key);
      if (type === "undefined") return undefined;
      return type === "function" ? unsupported : unsupported();
    },
  });
  return Object.setPrototypeOf(exports, fallback);
}
