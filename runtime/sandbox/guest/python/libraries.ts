import type { HostConnection } from "../host_connection.ts";
import { Archive, type Extent } from "./archive.ts";
import { type FileSource, mountArchive, mountArchives } from "./archive_mount.ts";
import type { FileSystem } from "./pyodide.ts";

/** Time zones, the standard library's bytecode, and our `library` folder. `talaria/library.py` has the same path. */
export const LIBRARY_FOLDER = "/talaria/library";

/** It has a folder for each wheel, named by its hash. `talaria/package_folders.py` has the same path. */
const PACKAGES_FOLDER = "/talaria/site-packages";

/** The most that one request asks of the host. */
const PART_BYTES = 1024 * 1024;

/** Makes what scripts may import visible to them. Returns the archives that this process reads itself. */
export function mountLibraries(
  fs: FileSystem,
  connection: HostConnection,
  libraryPath: string,
  packagePaths: string[],
): Archive[] {
  const library = new Archive(libraryPath);
  mountArchive(fs, LIBRARY_FOLDER, library);

  const own = new Map(packagePaths.map((path) => [hashOfArchive(path), new Archive(path)]));
  mountArchives(fs, PACKAGES_FOLDER, (hash) => own.get(hash) ?? new HostArchive(connection, hash));
  return [library, ...own.values()];
}

export function hashOfArchive(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1, path.lastIndexOf("."));
}

/** A confined process can open no file, so it reads a package that it learns of later through the host. */
class HostArchive implements FileSource {
  readonly #connection: HostConnection;
  readonly #hash: string;

  constructor(connection: HostConnection, hash: string) {
    this.#connection = connection;
    this.#hash = hash;
  }

  /** An extent starts with the file's position in the list. */
  list(): [path: string, extent: Extent][] {
    const files: [string, number][] = JSON.parse(new TextDecoder().decode(this.#ask({ list: this.#hash })));
    return files.map(([path, length], file) => [path, [file, length]]);
  }

  read([file, length]: Extent, position: number, target: Uint8Array): number {
    const wanted = Math.min(target.length, Math.max(length - position, 0));

    for (let at = 0; at < wanted; at += PART_BYTES) {
      const part = { read: this.#hash, file, start: position + at, length: Math.min(wanted - at, PART_BYTES) };
      target.set(this.#ask(part), at);
    }
    return wanted;
  }

  #ask(request: object): Uint8Array {
    return this.#connection.readPackage(JSON.stringify(request));
  }
}
