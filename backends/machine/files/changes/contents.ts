/** Reading what a file held before a run, from the log and from what is left of it on the disk. */

import { Buffer } from "node:buffer";
import { MAX_TRANSFER_BYTES } from "../../../../runtime/sandbox/file_protocol.ts";
import type { Posix } from "../posix.ts";
import { isFile, lstatRecorded, openFile, unless } from "../posix_helpers.ts";
import { type ChangeLog, runsOf } from "./change_log.ts";
import { BLOCK_BYTES, differs, stateOf, type TrackedFile } from "./change_set.ts";

/** The blocks of a file that were kept, as pieces that one write can take. */
export function* keptPieces(log: ChangeLog, { blocks }: TrackedFile): Generator<[offset: number, bytes: Uint8Array]> {
  for (const [first, extents] of runsOf(blocks)) {
    yield [first * BLOCK_BYTES, Buffer.concat(extents.map((extent) => log.read(extent)))];
  }
}

/** Turns the present bytes at `offset` into those that the file had there at first. */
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
  return unless([], async () => {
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
  await using file = await unless([], () => openFile(posix, path, { read: true }, 0));

  for (const [offset, kept] of keptPieces(log, original)) {
    if (!file || Buffer.compare(await posix.read(file.fd, offset, kept.length), kept) !== 0) return false;
  }
  return true;
}

/** Whether a path holds what the run left there. Text that was kept is compared, and other files' sizes and times. */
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
