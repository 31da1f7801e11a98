import { Archive } from "./archive.ts";
import { mountArchive } from "./archive_mount.ts";
import { type FileSystem, loadCompiledLibrary, type Pyodide } from "./pyodide.ts";

/** Time zones, the standard library's bytecode, and our `library` folder. `talaria/library.py` has the same path. */
export const LIBRARY_FOLDER = "/talaria/library";
export const PACKAGES_FOLDER = "/lib/python3.14/site-packages";

const WASM_MAGIC = "\0asm";

/** Makes what scripts may import visible to them. It must come before the clean image is taken. */
export async function mountLibraries(pyodide: Pyodide, libraryPath: string, packagesPath?: string): Promise<Archive[]> {
  const library = new Archive(libraryPath);
  mountArchive(pyodide._module.FS, LIBRARY_FOLDER, library);
  if (!packagesPath) return [library];

  const packages = new Archive(packagesPath);
  mountArchive(pyodide._module.FS, PACKAGES_FOLDER, packages);
  await linkCompiledModules(pyodide, packages.list().map(([path]) => path));
  return [library, packages];
}

/** Linking changes tables that lie outside wasm memory, so a library that a run loaded would not survive its rewind. */
export async function linkCompiledModules(pyodide: Pyodide, packageFiles: Iterable<string>): Promise<void> {
  for (const file of packageFiles) {
    const path = `${PACKAGES_FOLDER}/${file}`;
    if (file.endsWith(".so") && isWasm(pyodide._module.FS, path)) await loadCompiledLibrary(pyodide, path);
  }
}

/** A pure wheel may carry optional libraries for other platforms. */
function isWasm(fs: FileSystem, path: string): boolean {
  const start = new Uint8Array(WASM_MAGIC.length);
  const stream = fs.open(path, "r");

  fs.read(stream, start, 0, start.length);
  fs.close(stream);
  return new TextDecoder().decode(start) === WASM_MAGIC;
}
