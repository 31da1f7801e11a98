import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";

const CAUSES: Readonly<Record<string, string>> = {
  EEXIST: "a part of the path is a file, not a folder",
  EISDIR: "it is a folder",
  ELOOP: "its symbolic links form a loop",
  ENAMETOOLONG: "the name is too long",
  ENOSPC: "the disk is full",
  ENOTDIR: "a part of the path is a file, not a folder",
  ENOTEMPTY: "the folder is not empty",
  EROFS: "the file system is read-only",
};

/** The system's name for a failure, such as "ENOENT". */
export function errnoOf(thrown: unknown): string {
  return thrown instanceof Error && "code" in thrown ? String(thrown.code) : "";
}

export function isMissing(thrown: unknown): boolean {
  return thrown instanceof Deno.errors.NotFound || ["ENOENT", "ENOTDIR"].includes(errnoOf(thrown));
}

/** Turns a file system error into a `ToolError` that names the cause. */
export function fileError(thrown: unknown, action: "read" | "write" | "remove" | "list" | "search", path: string) {
  if (thrown instanceof ToolError) return thrown;

  const options = { cause: thrown };
  if (isMissing(thrown) && action !== "write") return new ToolError("not_found", `${path} does not exist.`, options);

  if (["EACCES", "EPERM"].includes(errnoOf(thrown)) || thrown instanceof Deno.errors.NotCapable) {
    return new ToolError("denied", `Cannot ${action} ${path}: permission is denied.`, options);
  }
  return new ToolError("failed", `Cannot ${action} ${path}: ${CAUSES[errnoOf(thrown)] ?? messageOf(thrown)}.`, options);
}

/** Opening a pipe or a device can wait for ever, so this comes before any `open`. */
export function requireRegularFile(info: Pick<Deno.FileInfo, "isFile" | "isDirectory">, path: string): void {
  if (info.isFile) return;

  const problem = info.isDirectory
    ? "is a folder, not a file. Call list_files to see what it holds"
    : "is a pipe, a socket or a device, not a regular file. Use the terminal for it";
  throw new ToolError("failed", `${path} ${problem}.`);
}
