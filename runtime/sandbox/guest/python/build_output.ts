import { Kind, writeFrame } from "../../../process/frames.ts";
import type { FileSystem } from "./pyodide.ts";

/** The files in an in-memory folder, at any depth, by their relative paths. */
export function* filesBelow(fs: FileSystem, folder: string, prefix = ""): Generator<[string, Uint8Array]> {
  for (const name of fs.readdir(folder).sort()) {
    if (name === "." || name === "..") continue;

    const path = `${folder}/${name}`;
    if (fs.isDir(fs.stat(path).mode)) yield* filesBelow(fs, path, `${prefix}${name}/`);
    else yield [prefix + name, fs.readFile(path)];
  }
}

const PIECE_BYTES = 8 * 1024 * 1024;

/** Sends a builder's files to the host, which keeps them only if the final `done` frame arrives. */
export function sendFiles(files: Uint8Array[]): void {
  for (const [id, file] of files.entries()) {
    for (let at = 0; at < file.length; at += PIECE_BYTES) {
      writeFrame(Deno.stdout, Kind.snapshot, id, file.subarray(at, at + PIECE_BYTES));
    }
  }
  writeFrame(Deno.stdout, Kind.done, 0);
}
