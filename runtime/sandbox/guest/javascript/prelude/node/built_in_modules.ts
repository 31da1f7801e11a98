/** Node's modules. Each is a file in `modules/`, which QuickJS compiles only when a script asks for it. */

import { callPlatform } from "../call_platform.ts";
import { load } from "../natives.ts";
import { console } from "./console.ts";
import { process } from "./process.ts";
import { hintFor, unsupported } from "./unsupported.ts";

const FILES = `assert async_hooks buffer child_process constants crypto events fs http https module net os path
  perf_hooks querystring readline stream string_decoder test timers tty url util zlib`.split(/\s+/);

/** The modules that are a member of another. */
const MEMBER = /^(assert\/strict|path\/posix|stream\/consumers|util\/types|(fs|readline|stream|timers)\/promises)$/;

/** What the language and libraries look for on any object. */
const PROBED = /^(then|toJSON|default|__esModule)$/;

const loaded = new Map<string, object>([["console", console], ["process", process]]);

export function isBuiltIn(name: string): boolean {
  // Without its prefix, this is the name of an npm package.
  if (name === "test") return false;
  return name.startsWith("node:") || isProvided(name) || callPlatform("isBuiltIn", name);
}

export function requireBuiltIn(given: string): object {
  const name = given.replace(/^node:/, "");

  if (!isProvided(name)) {
    throw Object.assign(new Error(`A script cannot import or require "${given}". ${hintFor(name)}`), {
      code: "ERR_UNKNOWN_BUILTIN_MODULE",
    });
  }

  if (!loaded.has(name)) {
    const [file = "", member] = MEMBER.test(name) ? name.split("/") : [];
    const path = name === "stream/web" ? "web/streams.ts" : `modules/${name}.ts`;
    const exports = member ? Reflect.get(requireBuiltIn(file), member) : load(path).exports;
    loaded.set(name, member === "posix" ? exports : explainGaps(exports, name));
  }
  return loaded.get(name)!;
}

/** A package requires all its modules at its top, so one that a script lacks fails only when it is used. */
export function requireBuiltInForPackage(given: string): object {
  const name = given.replace(/^node:/, "");
  if (isProvided(name) || !callPlatform("isBuiltIn", given)) return requireBuiltIn(given);

  if (!loaded.has(name)) loaded.set(name, explainGaps({}, name));
  return loaded.get(name)!;
}

/** `process.getBuiltinModule`. */
export function getBuiltinModule(name: string): object | undefined {
  return name !== "test" && isProvided(name.replace(/^node:/, "")) ? requireBuiltIn(name) : undefined;
}

function isProvided(name: string): boolean {
  return FILES.includes(name) || MEMBER.test(name) || ["console", "process", "stream/web"].includes(name);
}

/**
 * Makes an export that only Node's module has fail by name: a function when it is called, anything else at once.
 * Constants are copied from Node's module instead.
 */
function explainGaps(exports: object, module: string): object {
  const found = new Map<string, unknown>();

  function substitute(name: string): unknown {
    const fail = unsupported(`${module}.${name}`);

    const { type, constant } = callPlatform("describeExport", module, name);
    if (constant !== undefined || type === "undefined") return constant;
    return type === "function" ? fail : fail();
  }

  const fallback = new Proxy(Object.create(Object.getPrototypeOf(exports)), {
    get(target, key, receiver) {
      if (typeof key === "symbol" || key in target || PROBED.test(key)) return Reflect.get(target, key, receiver);

      if (!found.has(key)) found.set(key, substitute(key));
      return found.get(key);
    },
  });
  return Object.setPrototypeOf(exports, fallback);
}
