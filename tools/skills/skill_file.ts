import { join } from "node:path";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import { inspect } from "./confined_path.ts";

export const MAX_FILE_BYTES = MIB;

/** Whether there is a file at `path`. Anything else there is refused: reading a pipe, for one, would never end. */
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
  const info = await inspect(root, path);
  if (info && !info.isFile) throw new ToolError("invalid_arguments", `${path} is not a regular file. Name a file.`);
  return info;
}
