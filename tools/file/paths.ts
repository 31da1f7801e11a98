import { relative, resolve } from "node:path";
import { z } from "zod";
import { expandHome } from "../../runtime/lib/paths.ts";
import type { Intent, PathAccess } from "../../runtime/tool/tool.ts";

/** Text that can be handed to the system, as a path or as a program's argument. */
export const systemText = z.string().min(1).max(16_384).refine(
  (text) => !text.includes("\0") && text.isWellFormed(),
  "Must not hold a NUL character or half of a surrogate pair",
);

/** The absolute path that a tool's `path` stands for. It looks at no file, so links are not followed. */
export function resolvePath(path: string, { workspace, home }: { workspace: string; home: string }): string {
  return resolve(workspace, expandHome(path, home));
}

/** How results spell an absolute path: from the workspace if it is inside, and always so that it resolves back. */
export function displayPath(path: string, workspace: string): string {
  const inside = relative(workspace, path);
  const [first] = inside.split("/", 1);

  if (first === "..") return path;
  return first === "~" ? `./${inside}` : inside || ".";
}

/** The intent of another tool that uses files. The rules for `read_file` and `write_file` apply to it too. */
export function usingFiles(access: PathAccess["access"], paths: readonly string[]): Partial<Intent> {
  return {
    paths: paths.map((path) => ({ path, access })),
    implies: paths.map((path) => ({ tool: `${access}_file`, args: { path } })),
  };
}
