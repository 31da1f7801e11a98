/** Loads the npm packages that some of Node's modules are made of. `guest_cache.ts` puts their files in the prelude. */

import { load } from "../natives.ts";
import { requireBuiltIn } from "../node/built_in_modules.ts";

type Module = { exports: unknown };
type Wrapper = (module: Module, exports: unknown, require: (name: string) => unknown) => void;

const modules = new Map<string, Module>();

/** `file` starts with the package's name. */
export function requireVendored(file: string): unknown {
  if (modules.has(file)) return modules.get(file)!.exports;

  const module = { exports: {} };
  modules.set(file, module);
  load<{ run: Wrapper }>(file).run(module, module.exports, (name) => requireFrom(file, name));
  return module.exports;
}

/** Their dependencies are copies of Node's modules, with a slash after the name. */
function requireFrom(file: string, name: string): unknown {
  if (!name.startsWith(".")) return requireBuiltIn(name.replace(/^safe-|\/$/, ""));

  const parts = file.split("/").slice(0, -1);
  for (const part of name.split("/")) {
    if (part === "..") parts.pop();
    else if (part !== ".") parts.push(part);
  }
  return requireVendored(parts.join("/").replace(/(\.js)?$/, ".js"));
}
