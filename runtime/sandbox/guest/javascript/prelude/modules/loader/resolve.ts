/** Finds the file that a path or a `file:` URL names. `import` searches as `require` does, which Node's does not. */

import { filePathOf } from "../../node/file_url.ts";
import { folderOf } from "../../node/require.ts";
import { pathOf } from "../fs/arguments.ts";
import { readFile } from "../fs/descriptors.ts";
import { childOf, MISSING, realpath, statOf } from "../fs/paths.ts";
import { isFolder } from "../fs/stats.ts";
import { unlessFailing } from "../fs/system.ts";
import { withCode } from "../node_errors.ts";
import { resolve } from "../path.ts";

const EXTENSIONS = [".js", ".json", ".mjs", ".cjs", ".ts", ".mts", ".cts"];

/** Returns its real path. `code` is that of the error if there is none. */
export function resolveFile(specifier: string, importer: string, code: string): string {
  const path = specifier.startsWith("file:") ? filePathOf(specifier) : resolve(folderOf(importer), pathOf(specifier));
  const found = (/(^|\/)\.{0,2}$/.test(specifier) ? undefined : asFile(path)) ?? asFolder(path);

  if (found === undefined) throw withCode(new Error(`Cannot find module '${specifier}' from ${importer}`), code);
  return realpath(found) as string;
}

/** TypeScript has a file imported by the name of the JavaScript that it would become. */
function asFile(path: string): string | undefined {
  const asTypeScript = /\.[cm]?js$/.test(path) ? [path.replace(/js$/, "ts")] : [];
  return [path, ...asTypeScript, ...EXTENSIONS.map((extension) => path + extension)].find(isFile);
}

function asFolder(path: string): string | undefined {
  const manifest = childOf(path, "package.json");
  const { main } = isFile(manifest) ? JSON.parse(readFile(manifest, "utf8") as string) : { main: undefined };

  const index = (folder: string) => EXTENSIONS.map((extension) => childOf(folder, `index${extension}`)).find(isFile);
  return (typeof main === "string" ? asFile(resolve(path, main)) ?? index(resolve(path, main)) : undefined) ??
    index(path);
}

function isFile(path: string): boolean {
  return unlessFailing(MISSING, () => !isFolder(statOf(path, true).mode)) === true;
}
