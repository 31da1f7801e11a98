/** Node's rules for the `exports` and `imports` of a `package.json` on the disk. */

import type * as Maps from "resolve-pkg-maps";
import { load } from "../../natives.ts";
import { type ImportKind, NOT_FOUND } from "../../node/module_paths.ts";
import { withCode } from "../node_errors.ts";
import { BROWSER_BUILDS } from "./browser_builds.ts";
import { type Manifest, readManifest, resolveFile } from "./resolve.ts";
import { exists, foldersAbove } from "./search_folders.ts";

const { resolveExports, resolveImports } = load<typeof Maps>("resolve-pkg-maps.mjs");

/** `root` is the package's folder. */
export function resolveInPackage(root: string, name: string, subpath: string, kind: ImportKind): string {
  const { exports } = readManifest(root) ?? {};
  const from = `${root}/package.json`;
  if (!exports) return resolveFile(`./${subpath}`, from, NOT_FOUND[kind]);

  const target = follow(from, name, kind, (conditions) => resolveExports(exports, subpath, conditions));
  return resolveFile(target, from, NOT_FOUND[kind]);
}

/** A package's own files can import it by its name, if it has `exports`. */
export function resolveOwnName(name: string, subpath: string, importer: string, kind: ImportKind): string | undefined {
  const scope = scopeOf(importer);
  if (scope?.manifest.name === name && scope.manifest.exports) return resolveInPackage(scope.root, name, subpath, kind);
}

/** Returns the real path of the file that a specifier such as `#db` stands for, or else a bare specifier. */
export function resolveAlias(specifier: string, importer: string, kind: ImportKind): string {
  const scope = scopeOf(importer);
  if (!scope) {
    const message = `Package import specifier "${specifier}" is not defined: ${importer} has no package.json.`;
    throw withCode(new Error(message), "ERR_PACKAGE_IMPORT_NOT_DEFINED");
  }

  const { name = "", imports = {} } = scope.manifest;
  const from = `${scope.root}/package.json`;
  const target = follow(from, name, kind, (conditions) => resolveImports(imports, specifier, conditions));
  return target.startsWith("./") ? resolveFile(target, from, NOT_FOUND[kind]) : target;
}

function follow(manifestPath: string, name: string, kind: ImportKind, targets: (conditions: string[]) => string[]) {
  try {
    return targets([BROWSER_BUILDS.includes(name) ? "browser" : "node", kind])[0]!;
  } catch (error) {
    const { message, code } = error as Error & { code: string };
    throw withCode(new Error(`${message.replace(/^\[\w+\]: /, "")} (${manifestPath})`), code);
  }
}

/** The package that a file belongs to. */
function scopeOf(file: string): { root: string; manifest: Manifest } | undefined {
  const root = foldersAbove(file).find((folder) => exists(`${folder}/package.json`));
  return root === undefined ? undefined : { root, manifest: readManifest(root) ?? {} };
}
