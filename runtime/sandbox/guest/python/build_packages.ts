/** The process that unpacks and compiles wheels, and sends the host an archive of each. */

import { dropPermissions } from "../process/drop_permissions.ts";
import { Archive, encodeArchive } from "./archive.ts";
import { mountArchive } from "./archive_mount.ts";
import { filesBelow, sendFiles } from "./build_output.ts";
import { LIBRARY_FOLDER } from "./libraries.ts";
import { restore } from "./restore.ts";

const [pyodideFolder = "", snapshotPath = "", libraryPath = "", installerPath = "", ...wheelPaths] = Deno.args;
const pyodide = await restore(pyodideFolder, snapshotPath);
const { FS } = pyodide._module;

mountArchive(FS, LIBRARY_FOLDER, new Archive(libraryPath));
pyodide.runPython("import talaria.package_folders; talaria.package_folders.leave_host()");

for (const [at, path] of wheelPaths.entries()) FS.writeFile(`/${at}.whl`, Deno.readFileSync(path));
pyodide.runPython(Deno.readTextFileSync(installerPath));
dropPermissions(Deno.args);

try {
  sendFiles(wheelPaths.map((_, at) => {
    pyodide.globals.get("unpack")(`/${at}.whl`, `/${at}`);
    return encodeArchive(new Map(filesBelow(FS, `/${at}`)));
  }));
} catch (error) {
  console.error(`${String(Object(error).message).trim()}\nUse another version of that package, or leave it out.`);
  Deno.exit(1);
}
