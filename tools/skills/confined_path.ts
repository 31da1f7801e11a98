import { join } from "node:path";
import { ToolError } from "../../runtime/lib/errors.ts";

/** The names in a relative path, which cannot lead upwards. A backslash separates too, as it does on Windows. */
export function partsOf(path: string): string[] {
  const parts = path.split(/[/\\]/).filter((part) => part !== "" && part !== ".");

  if (parts.length === 0 || parts.includes("..") || /^([/\\]|[a-z]:[/\\])|\0/i.test(path)) {
    const advice = `Give a relative path without "..", such as references/api.md.`;
    throw new ToolError("invalid_arguments", `${JSON.stringify(path)} is not a path inside the skill. ${advice}`);
  }
  return parts;
}

/**
 * What is at a path below `root`, if anything. The host reads and writes these files with all of its rights, so no
 * link is followed: one in a downloaded skill could lead to any of the user's files.
 */
export async function inspect(root: string, path: string): Promise<Deno.FileInfo | undefined> {
  let reached = "";
  let info: Deno.FileInfo | undefined;

  for (const part of path.split("/")) {
    if (info && !info.isDirectory) {
      throw new ToolError("invalid_arguments", `${reached} is a file, so nothing can be under it. Use another path.`);
    }

    reached = join(reached, part);
    info = await lstat(join(root, reached));
    if (!info) return undefined;

    if (info.isSymlink) {
      throw new ToolError("denied", `${reached} is a link, and skills follow none. Put a copy in its place.`);
    }
  }
  return info;
}

export async function lstat(path: string): Promise<Deno.FileInfo | undefined> {
  try {
    return await Deno.lstat(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}
