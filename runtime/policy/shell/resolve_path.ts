import { resolve } from "node:path";
import { UNKNOWN } from "./step.ts";

/** Deep enough that `$dir/../..` is not taken for the root. */
const SOMEWHERE = `/${UNKNOWN}`.repeat(4);

/** The absolute paths that a value may name, seen from any of the folders. */
export function resolvePath(value: string, folders: readonly string[]): string[] {
  if (value === "") return [];
  if (value.startsWith("${")) return [resolve(SOMEWHERE, value)];
  if (value.startsWith("/")) return [resolve(value)];

  return folders.map((folder) => resolve(folder, value));
}
