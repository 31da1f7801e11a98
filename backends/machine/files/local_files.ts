/** This module and its imports run where only the workspace is open: no environment, no system calls, no npm. */

import { dirname, join } from "node:path";
import { ToolError, unlessThrown } from "../../../runtime/lib/errors.ts";
import { statIfPresent, writeAtomically } from "../../../runtime/lib/fs.ts";
import type { Abortable, FileBackend, FileEntry, FilePart, Listing } from "./file_backend.ts";
import { fileError, requireRegularFile } from "./file_error.ts";
import { realPath } from "./real_path.ts";

/** Up to this size, a blocking read is over sooner than a hand-over to the thread pool. */
const SMALL_READ_BYTES = 256 * 1024;

/** Listing a folder costs more than writing to it, so the file process looks for stale temporary files there once. */
const cleanedFolders = new Set<string>();
const MAX_CLEANED_FOLDERS = 10_000;

/** Copies extended attributes from one file to another. That takes system calls, so the file process passes it in. */
type CopyAttributes = (from: string, to: string) => void;

export function createLocalFiles(inherit?: CopyAttributes): FileBackend {
  return {
    realPath: (path, options) => attempt("read", path, options, () => realPath(path)),
    read: (path, range, options) => attempt("read", path, options, () => readPart(path, range)),
    write: (path, file, options) =>
      attempt("write", path, options, () => writeFile(path, file, inherit, options?.signal)),
    remove: (path, options) => attempt("remove", path, options, () => Deno.remove(path)),
    list: (path, limits, options) => attempt("list", path, options, () => listFolder(path, limits, options?.signal)),
  };
}

async function attempt<Result>(
  action: Parameters<typeof fileError>[1],
  path: string,
  options: Abortable | undefined,
  work: () => Result | Promise<Result>,
): Promise<Result> {
  try {
    options?.signal?.throwIfAborted();
    return await work();
  } catch (error) {
    options?.signal?.throwIfAborted();
    throw fileError(error, action, path);
  }
}

async function readPart(
  path: string,
  { start = 0, maxBytes }: { start?: number; maxBytes: number },
): Promise<FilePart> {
  const info = Deno.statSync(path);
  requireRegularFile(info, path);

  using file = Deno.openSync(path);
  if (start > 0) file.seekSync(start, Deno.SeekMode.Start);

  // The spare byte shows whether there is more than `stat` said, as there is in a growing log or under /proc.
  let buffer = new Uint8Array(Math.min(maxBytes, Math.max(0, info.size - start) + 1));
  let length = 0;

  while (length < maxBytes) {
    if (length === buffer.length) buffer = enlarged(buffer, Math.min(maxBytes, 2 * length + 4096));

    const room = buffer.subarray(length);
    const count = room.length <= SMALL_READ_BYTES ? file.readSync(room) : await file.read(room);
    if (count === null) break;
    length += count;
    if (start + length === info.size && count < room.length) break;
  }

  const size = length === 0 ? info.size : Math.max(info.size, start + length);
  return { bytes: buffer.subarray(0, length), size, mode: (info.mode ?? 0) & 0o7777 };
}

function enlarged(buffer: Uint8Array, length: number): Uint8Array<ArrayBuffer> {
  const larger = new Uint8Array(length);
  larger.set(buffer);
  return larger;
}

async function writeFile(
  path: string,
  { bytes, mode }: { bytes: Uint8Array; mode?: number },
  inherit: CopyAttributes | undefined,
  signal?: AbortSignal,
): Promise<{ createdFolders: string[] }> {
  const target = realPath(path);
  const old = statIfPresent(target);
  if (old) {
    requireRegularFile(old, path);
    requireWritable(target);
  }

  const folder = dirname(target);
  const createdFolders = old ? [] : missingFolders(folder);
  const skipCleanup = createdFolders.length > 0 || cleanedFolders.has(folder);
  if (cleanedFolders.size > MAX_CLEANED_FOLDERS) cleanedFolders.clear();
  if (!skipCleanup) cleanedFolders.add(folder);

  function beforeRename(): void {
    if (realPath(target) !== target) throw new Error("a folder above it was moved meanwhile");
  }

  try {
    if (createdFolders.length > 0) await Deno.mkdir(folder, { recursive: true });
    await writeAtomically(target, [bytes], { mode, newFileMode: 0o666, skipCleanup, inherit, beforeRename, signal });
    return { createdFolders };
  } catch (error) {
    for (const created of createdFolders.toReversed()) await Deno.remove(created).catch(() => {});
    throw error;
  }
}

/** A rename would replace even a file that its owner has made read-only. */
function requireWritable(path: string): void {
  try {
    Deno.openSync(path, { write: true }).close();
  } catch (error) {
    if (error instanceof Deno.errors.PermissionDenied) throw error;
  }
}

function missingFolders(folder: string): string[] {
  return statIfPresent(folder) ? [] : [...missingFolders(dirname(folder)), folder];
}

/** Walks a local folder level by level, so that a cap costs the deepest entries. */
async function listFolder(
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
        // A file may vanish while its folder is being listed.
        const size = found.isFile ? unlessThrown(() => Deno.lstatSync(join(root, path)).size) : 0;
        listing.entries.push({ path, type: typeOf(found), size: size ?? 0 });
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
