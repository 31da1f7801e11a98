/** The process that unpacks and compiles wheels, and sends the host an archive of them. */

import { dropPermissions } from "../process/drop_permissions.ts";
import { encodeArchive } from "./archive.ts";
import { filesBelow, sendFiles } from "./build_output.ts";
import { linkCompiledModules, PACKAGES_FOLDER } from "./libraries.ts";
import { startFresh } from "./pyodide.ts";

const WHEELS_FOLDER = "/wheels";

const [pyodideFolder = "", installerPath = "", ...wheelPaths] = Deno.args;
const pyodide = await startFresh(pyodideFolder);
const { FS } = pyodide._module;

FS.mkdirTree(WHEELS_FOLDER);
for (const [at, path] of wheelPaths.entries()) FS.writeFile(`${WHEELS_FOLDER}/${at}`, Deno.readFileSync(path));
pyodide.runPython(Deno.readTextFileSync(installerPath));
dropPermissions(Deno.args);

try {
  pyodide.globals.get("install_wheels")(WHEELS_FOLDER, PACKAGES_FOLDER);
  const files = new Map(filesBelow(FS, PACKAGES_FOLDER));

  // Linking is tested here because, at boot, a library that fails to link would look like a damaged snapshot.
  await linkCompiledModules(pyodide, files.keys());
  sendFiles([encodeArchive(files)]);
} catch (error) {
  console.error(`${String(Object(error).message).trim()}\nUse another version of that package, or leave it out.`);
  Deno.exit(1);
}
