/** The process that unpacks and compiles wheels, and sends the host an archive of each. */

import { dropPermissions } from "../process/drop_permissions.ts";
import { encodeArchive } from "./archive.ts";
import { filesBelow, sendFiles } from "./build_output.ts";
import { startFresh } from "./pyodide.ts";

const [pyodideFolder = "", installerPath = "", ...wheelPaths] = Deno.args;
const pyodide = await startFresh(pyodideFolder);
const { FS } = pyodide._module;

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
