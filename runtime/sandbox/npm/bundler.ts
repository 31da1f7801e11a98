/**
 * Makes the one CommonJS module that a guest gets for an import. Each file stays a module of its own in it, which
 * `guest/linker.cjs` runs once, whichever bundle it came in. If esbuild joined the files instead, two bundles would
 * have separate instances of those that they share, as `ajv` and `ajv-formats` or `moment` and its locales do.
 */

import { exceedsBytes, MIB } from "../../lib/limits.ts";
import { Converter } from "./converter.ts";
import { type Module, ModuleGraph, type Target } from "./module_graph.ts";
import { NpmSettings } from "./npm_settings.ts";
import { Registry } from "./registry.ts";
import { type Bundler, LINKER } from "./bundle.ts";
import { MissingModuleError } from "./requirements.ts";

const MAX_BUNDLE_BYTES = 32 * MIB;

type Modules = ReadonlyMap<string, Module | string>;

export const bundle: Bundler = async (request, { cache, cacheKey, env, registryUrl, requirements, signal }) => {
  await using converter = new Converter();
  const registry = new Registry({ cache, cacheKey, settings: new NpmSettings(env, registryUrl), signal });
  const graph = new ModuleGraph({ registry, requirements, converter, signal });

  const entry = await graph.add(request);
  const { modules, releases } = graph;
  const link = linkOf(entry, modules);
  if ("error" in link) throw new MissingModuleError(link.error);

  const files = Array.from(modules.keys()).sort().flatMap((key) => fileEntry(key, modules));
  const source = `module.exports = require("${LINKER}")(${JSON.stringify(link)}, {\n${files.join(",\n")}});`;

  const id = "key" in link ? link.key : JSON.stringify(link);
  const reply = JSON.stringify({ id, source, isEsm: "format" in link && link.format !== "commonjs" });
  if (!exceedsBytes(reply, MAX_BUNDLE_BYTES)) return { reply, releases };
  throw new Error(`Its code is larger than ${MAX_BUNDLE_BYTES / MIB} MB. Import a part of it, or a smaller package.`);
};

function fileEntry(key: string, modules: Modules): string[] {
  const module = modules.get(key)!;
  if (typeof module === "string") return [];

  const { code, isEsm, isDeclaredEsm, targets } = module;
  const links = JSON.stringify(
    Array.from(targets, ([specifier, target]) => [specifier, linkOf(target, modules)]).sort(),
  );
  // An ES module may declare its own `__filename` and `__dirname`.
  const parameters = `exports,require,module,__importMeta${isEsm ? "" : ",__filename,__dirname"}`;
  return [`${JSON.stringify(key)}:[${links},${isDeclaredEsm},function(${parameters}){${code}\n}]`];
}

/** A target as the linker takes it. A `dual` file is CommonJS that was compiled from the package's ES module. */
function linkOf(target: Target, modules: Modules) {
  if (!("key" in target)) return target;

  const module = modules.get(target.key)!;
  if (typeof module === "string") return { error: module };

  const isCompiled = target.isDual && module.code.includes("__esModule");
  return { key: target.key, format: module.isEsm ? "module" : isCompiled ? "dual" : "commonjs" };
}
