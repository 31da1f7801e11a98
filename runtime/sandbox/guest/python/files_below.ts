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
