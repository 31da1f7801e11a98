/** npm packages, which the host bundles into one CommonJS module each. */

import { evaluate, host, type Package } from "../natives.ts";

type Module = { exports: unknown; isEsm: boolean };

const byId = new Map<string, Module>();
const bySpecifier = new Map<string, Module>();

export const exports = (specifier: string, code: string, require: (name: string) => unknown): Module => {
  if (bySpecifier.has(specifier)) return bySpecifier.get(specifier)!;

  const answer: Package | { error: string } = JSON.parse(host.readPackage(specifier));
  if ("error" in answer) throw Object.assign(new Error(answer.error), { code });

  const { id, source, isEsm } = answer;
  if (!byId.has(id)) {
    const module = { exports: {}, isEsm };
    byId.set(id, module);

    try {
      const run = evaluate(`(function (exports, require, module) {${source}\n})`, id) as () => void;
      Reflect.apply(run, module.exports, [module.exports, require, module]);
    } catch (error) {
      byId.delete(id);
      throw error;
    }
  }
  return bySpecifier.set(specifier, byId.get(id)!).get(specifier)!;
};
