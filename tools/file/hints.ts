import { basename, dirname, isAbsolute, join, parse } from "node:path";
import { distance } from "fastest-levenshtein/esm/mod.js";
import type { FileBackend } from "../../backends/machine/files/file_backend.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { displayPath } from "./paths.ts";

const MAX_NEIGHBOURS = 2000;

/** Two letters in the wrong order count as this many edits. */
const SWAP_EDITS = 2;

export function isNotFound(thrown: unknown): boolean {
  return thrown instanceof ToolError && thrown.code === "not_found";
}

/** The error for a file that is not there. It names the files beside it that may have been meant. */
export async function missingFile(
  path: string,
  files: FileBackend,
  { scope, signal }: ToolContext,
): Promise<ToolError> {
  const shown = displayPath(path, scope.machine.workspace);
  const missing = (advice: string) => new ToolError("not_found", `${shown} does not exist. ${advice}`);

  if (shown.includes("*")) return missing("A path takes no wildcards. Give them to list_files, as its glob.");
  if (shown.includes("\\")) return missing("Put / between folders, not \\.");

  const folder = dirname(path);
  const listing = await files.list(folder, { depth: 1, maxEntries: MAX_NEIGHBOURS }, { signal }).catch(() => undefined);

  const wanted = basename(path);
  const names = (listing?.entries ?? []).map((entry) => entry.path).filter((name) => name !== wanted).sort();
  const sameStem = names.filter((name) => parse(name).name === parse(wanted).name);
  const candidates = [...new Set([...sameStem, ...nearest(wanted, names).filter((name) => isAlike(name, wanted))])]
    .slice(0, 3);
  const similar = candidates.map((name) => displayPath(join(folder, name), scope.machine.workspace));

  return missing(similar.length > 0 ? `Similar files: ${similar.join(", ")}.` : "Call list_files to see what does.");
}

/** The nearest name in a folder may have nothing in common with the one that was wanted. */
function isAlike(name: string, wanted: string): boolean {
  const allowed = Math.max(SWAP_EDITS, name.length / 2, wanted.length / 2);
  return distance(name.toLowerCase(), wanted.toLowerCase()) <= allowed;
}

/**
 * A hint for a glob that matched nothing, or `undefined` if the glob looks right. `folder` is where it was matched, as
 * results show it.
 */
export function globHint(glob: string, folder: string): string | undefined {
  const outsideGroups = glob.replace(/\{[^{}]*\}|\[[^[\]]*\]/g, "");

  if (/^\^|\$$|\\[.dw]|.\.\+|^\.\*.|\(.*\|.*\)/.test(outsideGroups)) {
    return "A glob is not a regular expression. Write it as *.py or test_*.{js,ts}.";
  }
  if (/[,;|]| \*/.test(outsideGroups)) return "Give one glob, with its alternatives in braces, as in *.{py,js}.";
  if (/\\[\w*]/.test(glob)) return "Put / between folders, not \\.";
  if (isAbsolute(glob) || glob.replace(/^\.\//, "").startsWith(`${folder}/`)) {
    return `A glob is matched below path, which is ${folder}. Leave that part out of it.`;
  }

  const isWholeName = /.\.|[*?[{/]/.test(glob);
  if (!isWholeName) return `A glob must match the whole name. For a part of one, write *${glob}*.`;
}
