/** Finds the file that a path or a `file:` URL names. `import` searches as `require` does, which Node's does not. */

import type { PathConditions, PathConditionsMap } from "resolve-pkg-maps";
import { machine } from "../../natives.ts";
import { filePathOf } from "../../node/file_url.ts";
import { folderOf } from "../../node/module_paths.ts";
import { pathOf } from "../fs/arguments.ts";
import { readFile } from "../fs/descriptors.ts";
import { childOf, MISSING, realpath, statOf } from "../fs/paths.ts";
import { isFolder } from "../fs/stats.ts";
import { unlessFailing } from "../fs/system.ts";
import { withCode } from "../node_errors.ts";
import { resolve } from "../path.ts";

export interface Manifest {
  name?: string;
  main?: unknown;
  exports?: PathConditions;
  imports?: PathConditionsMap;
}

const EXTENSIONS = [".js", ".json", ".mjs", ".cjs", ".ts", ".mts", ".cts"];

/** Returns its real path. `code` is that of the error if there is none. */
export function resolveFile(specifier: string, importer: string, code: string): string {
  // The script itself can also import from the workspace, wherever its file is.
  const { scriptPath, workspace } = machine();
  const found = findFrom(folderOf(importer), specifier) ??
    (importer === scriptPath && specifier.startsWith("./") ? findFrom(workspace, specifier) : undefined);

  if (found === undefined) throw withCode(new Error(`Cannot find module '${specifier}' from ${importer}`), code);
  return realpath(found) as string;
}

function findFrom(folder: string, specifier: string): string | undefined {
  const path = specifier.startsWith("file:") ? filePathOf(specifier) : resolve(folder, pathOf(specifier));
  return (/(^|\/)\.{0,2}$/.test(specifier) ? undefined : asFile(path)) ?? asFolder(path);
}

/** TypeScript has a file imported by the name of the JavaScript that it would become. */
function asFile(path: string): string | undefined {
  const asTypeScript = /\.[cm]?js$/.test(path) ? [path.replace(/js$/, "ts")] : [];
  return [path, ...asTypeScript, ...EXTENSIONS.map((extension) => path + extension)].find(isFile);
}

function asFolder(path: string): string | undefined {
  const { main } = readManifest(path) ?? {};

  const index = (folder: string) => EXTENSIONS.map((extension) => childOf(folder, `index${extension}`)).find(isFile);
  return (typeof main === "string" ? asFile(resolve(path, main)) ?? index(resolve(path, main)) : undefined) ??
    index(path);
}

export function readManifest(folder: string): Manifest | undefined {
  const path = childOf(folder, "package.json");
  return isFile(path) ? Object(parseJson(path, readSource(path))) : undefined;
}

export function parseJson(path: string, source: string): unknown {
  try {
    return JSON.parse(source);
  } catch (error) {
    throw new SyntaxError(`${path}: ${(error as Error).message}`);
  }
}

export function readSource(path: string): string {
  return (readFile(path, "utf8") as string).replace(/^\uFEFF/, "");
}

function isFile(path: string): boolean {
  return unlessFailing(MISSING, () => !isFolder(statOf(path, true).mode)) === true;
}
