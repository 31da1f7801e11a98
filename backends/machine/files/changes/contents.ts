/** Reads what files held before and after a run, from the change log and from what is still on the disk. */

import { Buffer } from "node:buffer";
import { MIB } from "../../../../runtime/lib/limits.ts";
import type { FileChange } from "../../../../runtime/runs/file_changes.ts";
import { MAX_TRANSFER_BYTES } from "../../../../runtime/sandbox/file_protocol.ts";
import { ignoreErrno, isFile, isFolder, lstatRecorded, openFile, type Posix } from "../posix/posix.ts";
import { type ChangeLog, runsOf } from "./change_log.ts";
import { BLOCK_BYTES, differs, isWhole, stateOf, type TrackedFile } from "./change_set.ts";

/** A file's backed-up blocks, as pieces that fit one write. */
export function* keptPieces(log: ChangeLog, { blocks }: TrackedFile): Generator<[offset: number, bytes: Uint8Array]> {
  for (const [first, extents] of runsOf(blocks)) {
    yield [first * BLOCK_BYTES, Buffer.concat(extents.map((extent) => log.read(extent)))];
  }
}

/** Overwrites `bytes`, the current content at `offset`, with the file's original content there. */
export function restoreBytes(log: ChangeLog, { blocks }: TrackedFile, offset: number, bytes: Uint8Array): void {
  for (let start = offset - offset % BLOCK_BYTES; start < offset + bytes.length; start += BLOCK_BYTES) {
    const extent = blocks.get(start / BLOCK_BYTES);
    if (!extent) continue;

    const kept = log.read(extent).subarray(Math.max(0, offset - start), offset + bytes.length - start);
    bytes.set(kept, Math.max(0, start - offset));
  }
}

/** Up to `length` bytes of a file; or nothing, if it cannot be read. */
export function readRange(posix: Posix, path: string, start: number, length: number): Promise<Uint8Array | undefined> {
  return ignoreErrno("any", async () => {
    await using file = await openFile(posix, path, { read: true }, 0);
    const pieces = [];

    for (let at = 0; at < length; at += MAX_TRANSFER_BYTES) {
      pieces.push(await posix.read(file.fd, start + at, Math.min(MAX_TRANSFER_BYTES, length - at)));
    }
    return Buffer.concat(pieces);
  });
}

/** Whether the file at `path` has every block that was kept of `original`. */
export async function hasKeptBlocks(
  posix: Posix,
  log: ChangeLog,
  original: TrackedFile,
  path: string,
): Promise<boolean> {
  await using file = await ignoreErrno("any", () => openFile(posix, path, { read: true }, 0));

  for (const [offset, kept] of keptPieces(log, original)) {
    if (!file || Buffer.compare(await posix.read(file.fd, offset, kept.length), kept) !== 0) return false;
  }
  return true;
}

/** Whether a path holds what the run left there. It compares the text if that was kept, or else the size and time. */
export async function isAsLeft(posix: Posix, log: ChangeLog, path: string, left: TrackedFile | null): Promise<boolean> {
  const stat = await lstatRecorded(posix, path);
  if (!stat || !left) return !stat && !left;

  const state = stateOf(left);
  if (stat.mode !== state.mode) return false;
  if (left.target !== undefined) return await posix.readlink(path) === left.target;
  if (!isFile(stat) || !left.result || stat.size !== state.size) return !differs(state, stat);

  const bytes = await readRange(posix, path, 0, stat.size);
  return bytes !== undefined && Buffer.compare(bytes, log.read(left.result)) === 0;
}

const MAX_SHOWN_FILE_BYTES = 4 * MIB;
const MAX_SHOWN_BYTES = 32 * MIB;

export interface Version {
  mode: number;
  /** In base64. For a link, its target. */
  bytes?: string;
  /** Why there are no bytes. */
  missing?: string;
}

export type ChangedFile = FileChange & { before?: Version; after?: Version };

/** Each changed file as it was before the run and after it, as far as that is still known. */
export async function changedFiles(posix: Posix, log: ChangeLog): Promise<ChangedFile[]> {
  const locations = log.changes.locations();
  let room = MAX_SHOWN_BYTES;

  async function live(file: TrackedFile, size: number): Promise<Uint8Array | undefined> {
    const path = locations.get(file);
    if (path === undefined || !await ignoreErrno("any", () => isAsLeft(posix, log, path, file))) return undefined;
    return await readRange(posix, path, 0, size);
  }

  async function firstBytes(file: TrackedFile): Promise<Uint8Array | string> {
    const bytes = new Uint8Array(file.first.size);

    if (!isWhole(file)) {
      const rest = file.lost ? undefined : await live(file, bytes.length);
      if (!rest) return file.lost ?? "it has changed since the run";
      bytes.set(rest);
    }
    restoreBytes(log, file, 0, bytes);
    return bytes;
  }

  async function lastBytes(file: TrackedFile): Promise<Uint8Array | string> {
    if (file.result) return log.read(file.result);
    return await live(file, stateOf(file).size) ?? "it has changed since the run";
  }

  async function versionOf(file: TrackedFile | null, when: "before" | "after"): Promise<Version | undefined> {
    if (!file || isFolder(file.first)) return undefined;

    const { mode, size } = when === "before" ? file.first : stateOf(file);
    if (file.target !== undefined) return { mode, bytes: new TextEncoder().encode(file.target).toBase64() };
    if (size > Math.min(MAX_SHOWN_FILE_BYTES, room)) return { mode, missing: "it is too large to show" };

    room -= size;
    const bytes = await (when === "before" ? firstBytes(file) : lastBytes(file));
    return typeof bytes === "string" ? { mode, missing: bytes } : { mode, bytes: bytes.toBase64() };
  }

  const files: ChangedFile[] = [];
  for (const { path, change, realPath } of log.changes.list()) {
    const { before, after } = log.changes.paths.get(realPath)!;
    const versions = before && before === after && hasOnlyNewMode(before)
      ? { before: { mode: before.first.mode }, after: { mode: stateOf(before).mode } }
      : { before: await versionOf(before, "before"), after: await versionOf(after, "after") };
    files.push({ path, change, ...versions });
  }
  return files;
}

/** Such a change can be shown without the content, which may be large or have changed since. */
function hasOnlyNewMode(file: TrackedFile): boolean {
  return !file.lost && file.blocks.size === 0 && !differs(file.first, { ...stateOf(file), mode: file.first.mode });
}
