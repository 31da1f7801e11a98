import { join } from "node:path";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { FileEntry, Listing } from "./file_backend.ts";

/** Walks a local folder level by level, so that a cap costs the deepest entries. */
export async function listFolder(
  root: string,
  { depth = Infinity, maxEntries }: { depth?: number; maxEntries: number },
  signal?: AbortSignal,
): Promise<Listing> {
  if (!Deno.statSync(root).isDirectory) {
    throw new ToolError("failed", `${root} is not a folder. Call read_file to read it.`);
  }

  const listing: Listing = { entries: [], truncated: false, unreadable: [] };
  const queue = [{ folder: "", level: 1 }];

  for (const { folder, level } of queue) {
    try {
      for await (const found of Deno.readDir(join(root, folder))) {
        signal?.throwIfAborted();
        if (listing.entries.length === maxEntries) return { ...listing, truncated: true };

        const path = join(folder, found.name);
        listing.entries.push({ path, type: typeOf(found), size: found.isFile ? sizeOf(join(root, path)) : 0 });
        if (found.isDirectory && level < depth) queue.push({ folder: path, level: level + 1 });
      }
    } catch (error) {
      if (folder === "" || signal?.aborted) throw error;
      listing.unreadable.push(folder);
    }
  }
  return listing;
}

function typeOf(entry: Deno.DirEntry): FileEntry["type"] {
  if (entry.isSymlink) return "symlink";
  if (entry.isDirectory) return "directory";
  return entry.isFile ? "file" : "other";
}

/** A file may vanish while its folder is being listed. */
function sizeOf(path: string): number {
  try {
    return Deno.lstatSync(path).size;
  } catch {
    return 0;
  }
}
