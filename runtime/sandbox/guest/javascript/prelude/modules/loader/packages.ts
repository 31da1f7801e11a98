/** npm packages, which the host bundles into one CommonJS module each. */

import { recordMatches } from "../../last_match.ts";
import { host, type PackageAnswer } from "../../natives.ts";
import { isBuiltIn, requireBuiltInForPackage } from "../../node/built_in_modules.ts";

type Package = { exports: unknown; isEsm: boolean };

const byId = new Map<string, Package>();
const bySpecifier = new Map<string, Package>();

export function isLoaded(specifier: string): boolean {
  return bySpecifier.has(specifier);
}

/** `code` is that of the error if the host has no such package. */
export function loadPackage(specifier: string, code: string): Package {
  if (bySpecifier.has(specifier)) return bySpecifier.get(specifier)!;

  const answer: PackageAnswer = JSON.parse(host.readPackage(specifier));
  if ("error" in answer) throw Object.assign(new Error(answer.error), { code });

  if (answer.readsLastMatch) recordMatches();
  const module = byId.get(answer.id) ?? evaluate(answer.id, answer.isEsm);
  bySpecifier.set(specifier, module);
  return module;
}

function evaluate(id: string, isEsm: boolean): Package {
  const module = { exports: {}, isEsm };
  byId.set(id, module);

  try {
    Reflect.apply(host.compilePackage() as () => void, module.exports, [module.exports, require, module]);
    return module;
  } catch (error) {
    byId.delete(id);
    throw error;
  }
}

function require(name: string): unknown {
  return isBuiltIn(name) ? requireBuiltInForPackage(name) : loadPackage(name, "MODULE_NOT_FOUND").exports;
}
