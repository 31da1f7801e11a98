/** What `require.ts` and the loaders share. */

export type ImportKind = "import" | "require";

/** The code of the error if a module is missing. */
export const NOT_FOUND = { import: "ERR_MODULE_NOT_FOUND", require: "MODULE_NOT_FOUND" };

export function isInPackage(path: string): boolean {
  return path.includes("/node_modules/");
}

export function folderOf(filename: string): string {
  return filename.slice(0, filename.lastIndexOf("/")) || "/";
}
