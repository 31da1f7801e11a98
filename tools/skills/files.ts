import { join } from "node:path";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";

export const MAX_FILE_BYTES = MIB;

/** Throws if `path` is not a regular file: reading a pipe, for example, would never end. */
export async function fileExists(root: string, path: string): Promise<boolean> {
  return await fileInfo(root, path) !== undefined;
}

export async function readSkillFile(root: string, path: string): Promise<Uint8Array> {
  const info = await fileInfo(root, path);
  if (!info) throw noSuchFile(path);

  if (info.size > MAX_FILE_BYTES) {
    const problem = `${path} has ${info.size} bytes, and the limit for a skill's file is 1 MiB.`;
    throw new ToolError("limit_exceeded", `${problem} Split it, or copy it to the workspace and use read_file.`);
  }
  return await Deno.readFile(join(root, path));
}

export function noSuchFile(path: string): ToolError {
  return new ToolError("not_found", `There is no file ${path}. skill_view shows a skill's files in linked_files.`);
}

async function fileInfo(root: string, path: string): Promise<Deno.FileInfo | undefined> {
  const info = await lstatWithoutLinks(root, path);
  if (info && !info.isFile) throw new ToolError("invalid_arguments", `${path} is not a regular file. Name a file.`);
  return info;
}

/** Splits a relative path, and rejects one that could leave the folder. A backslash is a separator too. */
export function splitRelativePath(path: string): string[] {
  const parts = path.split(/[/\\]/).filter((part) => part !== "" && part !== ".");

  if (parts.length === 0 || parts.includes("..") || /^([/\\]|[a-z]:[/\\])|\0/i.test(path)) {
    const hint = `Give a relative path without "..", such as references/api.md.`;
    throw new ToolError("invalid_arguments", `${JSON.stringify(path)} is not a path inside the skill. ${hint}`);
  }
  return parts;
}

/**
 * Returns what is at `path` below `root`, and throws at any link on the way. The host uses these files with its full
 * rights, and a link in a downloaded skill could point to any of the user's files.
 */
export async function lstatWithoutLinks(root: string, path: string): Promise<Deno.FileInfo | undefined> {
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

/** A folder's entries sorted by name, without hidden ones and installed packages. A missing folder has none. */
export async function visibleEntries(folder: string): Promise<Deno.DirEntry[]> {
  try {
    const entries = await Array.fromAsync(Deno.readDir(folder));

    return entries
      .filter(({ name }) => !name.startsWith(".") && name !== "node_modules" && name !== "__pycache__")
      .sort((a, b) => a.name < b.name ? -1 : 1);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return [];
    throw error;
  }
}
