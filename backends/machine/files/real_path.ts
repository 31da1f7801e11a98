import { basename, dirname, isAbsolute, join } from "node:path";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { errnoOf, fileError, isMissing } from "./file_error.ts";

/** As many as Linux follows. */
const MAX_LINKS = 40;

/** Where a local path leads once every link is followed, whether or not anything is there yet. */
export function realPath(path: string): string {
  let links = 0;

  function follow(current: string): string {
    try {
      // With narrow permissions, Deno would drop a ".." without regard to the link before it.
      if (!current.split("/").includes("..")) return Deno.realPathSync(current);
    } catch (error) {
      if (!isMissing(error)) throw error;
    }

    const folder = follow(dirname(current));
    const entry = join(folder, basename(current));
    const target = linkTarget(entry);
    if (target === undefined) return entry;

    if (++links > MAX_LINKS) throw new ToolError("failed", `Cannot follow ${path}: its symbolic links form a loop.`);

    // `join` would also drop a ".." without regard to the link before it.
    return follow(isAbsolute(target) ? target : `${folder}/${target}`);
  }

  return follow(path);
}

/** `realPath`, but its failures are `ToolError`s. */
export function resolveLinks(path: string): string {
  try {
    return realPath(path);
  } catch (error) {
    throw fileError(error, "read", path);
  }
}

function linkTarget(path: string): string | undefined {
  try {
    return Deno.readLinkSync(path);
  } catch (error) {
    if (isMissing(error) || errnoOf(error) === "EINVAL") return undefined;
    throw error;
  }
}
