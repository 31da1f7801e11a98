/** Loads the modules that are files. They are read through `fs`, so the policy and the journal apply to them. */

import { callPlatform } from "../../call_platform.ts";
import { blame, sources } from "../../errors.ts";
import { recordMatches } from "../../last_match.ts";
import { evaluate } from "../../natives.ts";
import { unsupported } from "../../node/unsupported.ts";
import { type Exports, exportsOfValue, importFrom, namespaceOf } from "../../node/module_exports.ts";
import { folderOf, isInPackage, NOT_FOUND } from "../../node/module_paths.ts";
import { type Bindings, FILE_SPECIFIER, type ModuleRequest, READS_LAST_MATCH } from "../../node/module_request.ts";
import { scriptPath } from "../../node/process.ts";
import {
  type CommonJsModule,
  createImport,
  createRequire,
  importBare,
  locate,
  requireCache,
} from "../../node/require.ts";
import { currentRun } from "../../outcome.ts";

import { unlessFailing } from "../fs/system.ts";
import { withCode } from "../node_errors.ts";
import { bind, type Body, EsModule, foreignModule, type Module } from "./es_module.ts";
import { parseJson, readSource, resolveFile } from "./resolve.ts";

export { resolveFile };

/** A function of the parameters in `compile_file.ts`. Only an ES module has `requests`. */
type Compiled = { run: (...args: unknown[]) => unknown; requests?: ModuleRequest[] };

/** What comes before it tells a call of `import` from most mentions of one in text. */
const DYNAMIC_IMPORT = /[=(,:>?;{]\s*import\(|\b(await|return) import\(|^\s*import\(/m;

const hooks: object = Reflect.get(globalThis, "__talaria");

/** What `import` has loaded, by real path and query. */
const imports = new Map<string, Module>();
let checkedInRun = currentRun();

export function requireFile(specifier: string, importer: string, parent: CommonJsModule): unknown {
  forgetIfChanged();
  const path = resolveFile(specifier, importer, NOT_FOUND.require);
  if (path in requireCache) return requireCache[path]!.exports;

  const known = imports.get(path);
  const compiled = known instanceof EsModule && !known.failure ? undefined : compile(path);
  if (compiled && !compiled.requests) return runCommonJs(path, compiled, parent);

  const module = linking((added) => link(path, "", added, compiled)) as EsModule;
  if (module.awaits()) {
    const message = `require() cannot load ${path}, which uses top-level await. Use import() instead.`;
    throw withCode(new Error(message), "ERR_REQUIRE_ASYNC_MODULE");
  }
  module.evaluate();
  return namespaceOf(module);
}

export async function importFile(specifier: string, importer: string): Promise<Exports> {
  forgetIfChanged();
  const module = linking((added) => find(specifier, importer, added));

  // An async generator takes a microtask to stop at its `yield`. Only after that can it be resumed without delay.
  if (module instanceof EsModule && module.awaits()) await 0;
  await module.evaluate();
  return module;
}

/** Does an `import` statement of the script. */
export async function bindImports(scope: object, specifier: string, bindings: Bindings): Promise<void> {
  const { stack } = new Error();
  const module = await importFile(specifier, scriptPath());

  try {
    for (const [, imported] of bindings) importFrom(module, imported, specifier);
  } catch (error) {
    // The script's frame is no longer on the stack.
    throw Object.assign(error as Error, { stack });
  }
  bind(scope, module, specifier, bindings);
}

/** Makes globals of those bindings that the module has. The others are TypeScript's types. */
export async function keepImports(specifier: string, bindings: Bindings): Promise<void> {
  const module = await importFile(specifier, scriptPath());
  bind(globalThis, module, specifier, bindings.filter(([, imported]) => imported === null || module.find(imported)));
}

/** A later run of a session may follow an edit. If any file has changed, all are loaded again. */
function forgetIfChanged(): void {
  if (checkedInRun === currentRun()) return;
  checkedInRun = currentRun();

  if (sources.entries().every(([path, source]) => unlessFailing([], () => readSource(path)) === source)) return;
  for (const path of Object.keys(requireCache)) delete requireCache[path];
  imports.clear();
  sources.clear();
}

/** If linking fails, the modules that it added are incomplete. */
function linking(work: (added: string[]) => Module): Module {
  const added: string[] = [];

  try {
    return work(added);
  } catch (error) {
    for (const key of added) imports.delete(key);
    throw error;
  }
}

/** As in Node, another query gives another instance of the module. */
function find(specifier: string, importer: string, added: string[]): Module {
  if (!FILE_SPECIFIER.test(specifier)) {
    const target = locate(specifier, importer, "import");
    return FILE_SPECIFIER.test(target) ? link(target, "", added) : foreignModule(() => importBare(target, importer));
  }

  const [, name = "", query = ""] = /^([^?#]*)(.*)$/s.exec(specifier)!;
  return link(resolveFile(name, importer, NOT_FOUND.import), query, added);
}

/** A module that has failed is read again, since the script may have mended it. */
function link(path: string, query: string, added: string[], given?: Compiled): Module {
  const known = imports.get(path + query);
  if (known && !given && !(known instanceof EsModule && known.failure)) return known;

  const compiled = given ?? compile(path);
  const load = () => exportsOfValue(path in requireCache ? requireCache[path]!.exports : runCommonJs(path, compiled));
  const module = compiled.requests ? new EsModule(path) : foreignModule(load);
  imports.set(path + query, module);
  added.push(path + query);

  if (module instanceof EsModule) {
    const start = compiled.run(undefined, createRequire(() => path), undefined, ...namesOf(path), module) as () => Body;
    module.link(start(), compiled.requests!, (specifier) => find(specifier, path, added));
  }
  return module;
}

function runCommonJs(path: string, { run }: Compiled, parent?: CommonJsModule): unknown {
  const module = { id: path, path: folderOf(path), exports: {}, filename: path, loaded: false };
  const require = createRequire(() => path, module);
  requireCache[path] = Object.defineProperties(module, {
    parent: { value: parent ?? {} },
    require: { value: require },
  });

  try {
    run.call(module.exports, module.exports, require, module, ...namesOf(path));
  } catch (error) {
    delete requireCache[path];
    throw error;
  }
  module.loaded = true;
  return module.exports;
}

/** A file's `__filename`, `__dirname` and hooks. */
function namesOf(path: string): unknown[] {
  return [path, folderOf(path), Object.create(hooks, { import: { value: createImport(() => path) } })];
}

function compile(path: string): Compiled {
  if (/\.(node|wasm)$/.test(path)) unsupported(`Loading ${path}, which is not JavaScript,`)();

  const source = readSource(path);
  sources.set(path, source);

  if (path.endsWith(".json")) {
    const value = parseJson(path, source);
    return { run: (_exports, _require, module) => Object.assign(module as object, { exports: value }) };
  }

  if (READS_LAST_MATCH.test(source)) recordMatches();

  const plain = compileAsItIs(source, path);
  if (plain) return plain;

  const compiled = callPlatform("compileFile", source, path);
  if ("line" in compiled) throw blame(new SyntaxError(compiled.message), path, compiled.line);
  return { run: evaluate(JSON.stringify(compiled.code), path) as Compiled["run"], requests: compiled.requests };
}

/**
 * Parsing in V8 takes several times longer than compiling in QuickJS. So a package's CommonJS file gets no hooks, as in
 * a bundle, unless it needs the one for `import()`. Returns `undefined` for any other file.
 */
function compileAsItIs(source: string, path: string): Compiled | undefined {
  if (!isInPackage(path) || !/\.c?js$/.test(path) || DYNAMIC_IMPORT.test(source)) return undefined;

  try {
    const code = `(function (exports, require, module, __filename, __dirname) {${source}\n})`;
    return { run: evaluate(JSON.stringify(code), path) as Compiled["run"] };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
}
