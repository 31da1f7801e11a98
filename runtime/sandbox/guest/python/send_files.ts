import { Kind, writeFrame } from "../../../process/frames.ts";

const PIECE_BYTES = 8 * 1024 * 1024;

/** Hands the host what a builder has made. The host keeps it only if it is told that this was all. */
export function sendFiles(files: Uint8Array[]): void {
  for (const [id, file] of files.entries()) {
    for (let at = 0; at < file.length; at += PIECE_BYTES) {
      writeFrame(Deno.stdout, Kind.snapshot, id, file.subarray(at, at + PIECE_BYTES));
    }
  }
  writeFrame(Deno.stdout, Kind.done, 0);
}
