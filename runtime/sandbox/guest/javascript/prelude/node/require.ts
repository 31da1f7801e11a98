/** `require` and `import`. Files and packages are loaded by `modules/loader/`, which is compiled on first use. */

import type * as Installed from "../modules/loader/node_modules.ts";
import type * as Resolver from "../modules/loader/resolve_package.ts";
import { load } from "../natives.ts";
import { URL } from "../web/url.ts";
import { isBuiltIn, requireBuiltIn, requireBuiltInForPackage } from "./built_in_modules.ts";
import { fileUrlOf } from "./file_url.ts";
import { type Exports, exportsOfValue, importFrom, namespaceOf } from "./module_exports.ts";
import { folderOf, type ImportKind, isInPackage, NOT_FOUND } from "./module_paths.ts";
import { type Bindings, FILE_SPECIFIER } from "./module_request.ts";
import { scriptPath } from "./process.ts";

export interface CommonJsModule {
  exports: unknown;
  readonly filename: string;
}

interface FileLoader {
  resolveFile(specifier: string, importer: string, code: string): string;
  requireFile(specifier: string, importer: string, parent: CommonJsModule): unknown;
  /** Links the file with all that it imports, and evaluates them. */
  importFile(specifier: string, importer: string): Promise<Exports>;
  bindImports(scope: object, specifier: string, bindings: Bindings): Promise<void>;
  keepImports(specifier: string, bindings: Bindings): Promise<void>;
}

interface PackageLoader {
  loadPackage(specifier: string, code: string): { exports: unknown; isEsm: boolean };
}

/** The CommonJS files that have been loaded, by their real paths. */
export const requireCache: Record<string, CommonJsModule> = Object.create(null);

/** A script is the main module, so `if (require.main === module)` holds. */
export const mainModule = {
  id: ".",
  exports: {},

  get filename(): string {
    return scriptPath();
  },
};

/** What the script's own `import` statements have loaded, other than files that they name. */
const scriptImports = new Map<string, Exports>();
const bareExports = new Map<string, Exports>();

export const files = (): FileLoader => load("modules/loader/files.ts");
const packages = (): PackageLoader => load("modules/loader/packages.ts");

/** Turns the name of an installed package, or an alias such as `#db`, into a path. Any other specifier is kept. */
export function locate(specifier: string, importer: string, kind: ImportKind): string {
  const name = specifier.startsWith("#")
    ? load<typeof Resolver>("modules/loader/resolve_package.ts").resolveAlias(specifier, importer, kind)
    : specifier;

  if (FILE_SPECIFIER.test(name) || isBuiltIn(name)) return name;
  return load<typeof Installed>("modules/loader/node_modules.ts").locatePackage(name, importer, kind) ?? name;
}

/** Loads one of Node's modules, or a package from the registry. */
function loadBare(name: string, importer: string, kind: ImportKind): { exports: unknown; isEsm: boolean } {
  if (!isBuiltIn(name)) return packages().loadPackage(name, NOT_FOUND[kind]);
  return { exports: isInPackage(importer) ? requireBuiltInForPackage(name) : requireBuiltIn(name), isEsm: false };
}

/** `filename` is a function, because the script's own is not known until a run starts. */
export function createRequire(filename: () => string, parent: CommonJsModule = mainModule): (name: unknown) => unknown {
  function require(name: unknown): unknown {
    if (typeof name !== "string" || name === "") throw new TypeError("require takes a string that is not empty.");

    const importer = filename();
    const target = locate(name, importer, "require");

    if (FILE_SPECIFIER.test(target)) return files().requireFile(target, importer, parent);
    return loadBare(target, importer, "require").exports;
  }

  /** A package from the registry has no path, so its name stands for one. */
  function resolve(name: string): string {
    const target = locate(name, filename(), "require");
    if (FILE_SPECIFIER.test(target)) return files().resolveFile(target, filename(), NOT_FOUND.require);

    if (!isBuiltIn(target)) require(target);
    return target;
  }

  return Object.assign(require, { resolve, main: mainModule, cache: requireCache });
}

export function importBare(specifier: string, importer: string): Exports {
  const { exports, isEsm } = loadBare(specifier, importer, "import");

  if (!bareExports.has(specifier)) bareExports.set(specifier, exportsOfValue(exports, isEsm));
  return bareExports.get(specifier)!;
}

function importAny(specifier: string, importer: string): Exports | Promise<Exports> {
  const isFile = FILE_SPECIFIER.test(locate(specifier, importer, "import"));
  return isFile || specifier.startsWith("#")
    ? files().importFile(specifier, importer)
    : importBare(specifier, importer);
}

/** Loads a package or one of Node's modules for an `import` statement of the script. */
export async function importForScript(specifier: string): Promise<void> {
  scriptImports.set(specifier, await importAny(specifier, scriptPath()));
}

/** What that statement then binds. */
export function imported(specifier: string, name: string | null = null): unknown {
  return importFrom(scriptImports.get(specifier)!, name, specifier)();
}

/** Stands for the keyword `import`, in both `import(name)` and `import.meta`. */
export function createImport(filename: () => string): object {
  let meta: object | undefined;

  async function importModule(given: unknown): Promise<object> {
    return namespaceOf(await importAny(String(given), filename()));
  }

  return Object.defineProperty(importModule, "meta", { get: () => meta ??= metaOf(filename()) });
}

function metaOf(filename: string): object {
  const url = fileUrlOf(filename);
  function resolve(specifier: string): string {
    if (FILE_SPECIFIER.test(specifier)) return String(new URL(specifier, url));

    const target = locate(specifier, filename, "import");
    return FILE_SPECIFIER.test(target) ? fileUrlOf(target) : target;
  }
  return { dirname: folderOf(filename), filename, main: filename === scriptPath(), resolve, url };
}
