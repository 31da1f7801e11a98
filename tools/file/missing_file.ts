import { basename, dirname, join, parse } from "node:path";
import type { FileBackend } from "../../backends/files/file_backend.ts";
import { nearest } from "../../runtime/nearest.ts";
import type { ToolContext } from "../../runtime/tool.ts";
import { ToolError } from "../../runtime/tool_error.ts";
import { displayPath } from "./paths.ts";

const MAX_NEIGHBOURS = 2000;

export function isNotFound(thrown: unknown): boolean {
  return thrown instanceof ToolError && thrown.code === "not_found";
}

/** The error for a file that is not there. It names the files beside it that may have been meant. */
export async function missingFile(
  path: string,
  files: FileBackend,
  { scope, signal }: ToolContext,
): Promise<ToolError> {
  const folder = dirname(path);
  const listing = await files.list(folder, { depth: 1, maxEntries: MAX_NEIGHBOURS }, { signal }).catch(() => undefined);

  const wanted = basename(path);
  const names = (listing?.entries ?? []).map((entry) => entry.path).filter((name) => name !== wanted).sort();
  const sameStem = names.filter((name) => parse(name).name === parse(wanted).name);
  const candidates = [...new Set([...sameStem, ...nearest(wanted, names)])].slice(0, 3);
  const similar = candidates.map((name) => displayPath(join(folder, name), scope.site.workspace));

  const advice = similar.length > 0 ? `Similar files: ${similar.join(", ")}.` : "Call list_files to see what does.";
  return new ToolError("not_found", `${displayPath(path, scope.site.workspace)} does not exist. ${advice}`);
}
