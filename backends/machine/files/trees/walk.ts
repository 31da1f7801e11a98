/** Listing, measuring and removing a whole folder, while a script may be changing it. */

import { setImmediate } from "node:timers/promises";
import type { Stat } from "../../../../runtime/sandbox/file_protocol.ts";
import { type FileTrees, type ListedFile, MIN_ENTRY_BYTES } from "../../../../runtime/tool/file_trees.ts";
import { isFile, isFolder, PosixError } from "../posix/posix.ts";
import { Folder, unlessErrno } from "./folder.ts";

/** A walk holds a descriptor for each level. */
const MAX_DEPTH = 256;

/** What a folder that cannot be entered counts as. Otherwise it could hide any amount from a quota. */
const UNMEASURED_BYTES = 2 ** 40;

const ENTRIES_PER_TURN = 500;
const REMOVAL_ATTEMPTS = 5;

/** The entry has been removed or replaced since it was seen. */
const CHANGED = ["ENOENT", "ENOTDIR", "ELOOP"];

export function modifiedAt({ mtime }: Stat): number {
  return Number(BigInt(mtime) / 1_000_000n);
}

export async function list(root: string, limit: number): ReturnType<FileTrees["list"]> {
  const files: ListedFile[] = [];
  const pace = pacer();
  let truncated = false;

  /** Returns false once the list is full. */
  async function visit(parent: Folder, name: string, prefix: string, depth: number): Promise<boolean> {
    try {
      using folder = parent.openFolder(name);

      for (const entry of folder.names().sort()) {
        await pace();
        const [path, stat] = [prefix + entry.toWellFormed(), folder.stat(entry)];

        if (isFile(stat)) {
          if (files.length === limit) return false;
          files.push({ path, size: stat!.size, modifiedAt: modifiedAt(stat!) });
        } else if (isFolder(stat)) {
          if (depth === MAX_DEPTH) truncated = true;
          else if (!await visit(folder, entry, `${path}/`, depth + 1)) return false;
        }
      }
    } catch (error) {
      if (!(error instanceof PosixError)) throw error;
      truncated ||= !CHANGED.includes(error.code);
    }
    return true;
  }

  const isWhole = await visit(Folder.ABSOLUTE, root, "", 0);
  return { files, truncated: truncated || !isWhole };
}

export async function measure(root: string): Promise<number> {
  const linked = new Set<string>();
  const pace = pacer();

  async function bytesIn(parent: Folder, name: string, { mode }: Stat, depth: number): Promise<number> {
    if (depth > MAX_DEPTH) return UNMEASURED_BYTES;

    const isClosed = (mode & 0o500) !== 0o500;
    if (isClosed) parent.tryChmod(name, mode | 0o500);

    let bytes = 0;
    try {
      using folder = parent.openFolder(name);

      for (const entry of folder.names()) {
        await pace();
        const stat = folder.stat(entry);
        if (!stat) continue;

        const isCounted = isFile(stat) && !linked.has(stat.ino);
        if (isCounted && stat.nlink > 1) linked.add(stat.ino);

        bytes += Math.max(isCounted ? stat.size : 0, MIN_ENTRY_BYTES);
        if (isFolder(stat)) bytes += await bytesIn(folder, entry, stat, depth + 1);
      }
    } catch (error) {
      if (!(error instanceof PosixError) || ![...CHANGED, "EACCES"].includes(error.code)) throw error;
      if (error.code === "EACCES") bytes += UNMEASURED_BYTES;
    } finally {
      if (isClosed) parent.tryChmod(name, mode);
    }
    return Math.min(bytes, UNMEASURED_BYTES);
  }

  const stat = Folder.ABSOLUTE.stat(root);
  if (!stat) return 0;
  return isFolder(stat) ? await bytesIn(Folder.ABSOLUTE, root, stat, 0) : stat.size;
}

/** Does nothing if the entry is missing. */
export async function removeEntry(parent: Folder, name: string): Promise<void> {
  const pace = pacer();

  /** `top` is the outermost folder that is being removed. What lies too deep is moved there, and added to its names. */
  async function removeOnce(parent: Folder, name: string, depth: number, top?: { folder: Folder; names: string[] }) {
    const stat = parent.stat(name);
    if (!stat) return;
    if (!isFolder(stat)) return parent.remove(name, false);
    if ((stat.mode & 0o700) !== 0o700) parent.tryChmod(name, 0o700);

    if (top && depth > MAX_DEPTH) {
      top.names.push(crypto.randomUUID());
      return parent.move(name, top.folder, top.names.at(-1)!);
    }

    using folder = parent.openFolder(name);
    const names = folder.names();
    for (const entry of names) {
      await pace();
      await removeOnce(folder, entry, depth + 1, top ?? { folder, names });
    }
    unlessErrno(["ENOENT"], () => parent.remove(name, true));
  }

  for (let attempt = 1;; attempt++) {
    try {
      return await removeOnce(parent, name, 0);
    } catch (error) {
      const hasChanged = error instanceof PosixError && [...CHANGED, "ENOTEMPTY", "EISDIR"].includes(error.code);
      if (!hasChanged || attempt === REMOVAL_ATTEMPTS) throw error;
    }
  }
}

/** The calls block, so a long walk lets the event loop turn now and then. */
function pacer(): () => Promise<void> | undefined {
  let entries = 0;
  return () => ++entries % ENTRIES_PER_TURN === 0 ? setImmediate() : undefined;
}
