/** `require` and `import`. Files and packages are loaded by `modules/loader/`, which is compiled on first use. */

import { load } from "../natives.ts";
import { URL } from "../web/url.ts";
import { isBuiltIn, requireBuiltIn } from "./built_in_modules.ts";
import { fileUrlOf } from "./file_url.ts";
import { type Exports, exportsOfValue, importFrom, namespaceOf } from "./module_exports.ts";
import type { Bindings } from "./module_request.ts";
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

export const FILE_SPECIFIER = /^(\.\.?(\/|$)|\/|file:)/;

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

const bareExports = new Map<string, Exports>();

export const files = (): FileLoader => load("modules/loader/files.ts");
const packages = (): PackageLoader => load("modules/loader/packages.ts");

/** `filename` is a function, so that a script that loads no file does not have to find out its own. */
export function createRequire(filename: () => string, parent: CommonJsModule = mainModule): (name: unknown) => unknown {
  function require(name: unknown): unknown {
    if (typeof name !== "string" || name === "") throw new TypeError("require takes a string that is not empty.");

    if (FILE_SPECIFIER.test(name)) return files().requireFile(name, filename(), parent);
    return isBuiltIn(name) ? requireBuiltIn(name) : packages().loadPackage(name, "MODULE_NOT_FOUND").exports;
  }

  /** A package has no path, so its name stands for one. */
  function resolve(name: string): string {
    if (FILE_SPECIFIER.test(name)) return files().resolveFile(name, filename(), "MODULE_NOT_FOUND");

    if (!isBuiltIn(name)) require(name);
    return name;
  }

  return Object.assign(require, { resolve, main: mainModule, cache: requireCache });
}

/** Loads one of Node's modules, or a package. */
export function importBare(specifier: string): Exports {
  if (!bareExports.has(specifier)) {
    const { exports, isEsm } = isBuiltIn(specifier)
      ? { exports: requireBuiltIn(specifier), isEsm: false }
      : packages().loadPackage(specifier, "ERR_MODULE_NOT_FOUND");
    bareExports.set(specifier, exportsOfValue(exports, isEsm));
  }
  return bareExports.get(specifier)!;
}

/** What a script's own `import` of such a module binds. */
export function imported(specifier: string, name: string | null = null): unknown {
  return importFrom(importBare(specifier), name, specifier)();
}

/** Stands for the keyword `import`, in both `import(name)` and `import.meta`. */
export function createImport(filename: () => string): object {
  let meta: object | undefined;

  async function importModule(given: unknown): Promise<object> {
    const specifier = String(given);
    const isFile = FILE_SPECIFIER.test(specifier);
    return namespaceOf(isFile ? await files().importFile(specifier, filename()) : importBare(specifier));
  }

  return Object.defineProperty(importModule, "meta", { get: () => meta ??= metaOf(filename()) });
}

export function folderOf(filename: string): string {
  return filename.slice(0, filename.lastIndexOf("/")) || "/";
}

function metaOf(filename: string): object {
  const url = fileUrlOf(filename);
  const resolve = (specifier: string) => FILE_SPECIFIER.test(specifier) ? String(new URL(specifier, url)) : specifier;
  return { dirname: folderOf(filename), filename, main: filename === scriptPath(), resolve, url };
}
