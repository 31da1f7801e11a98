/** The process that starts CPython the slow way, loads our package into it, and sends the host a snapshot and a library. */

import { encodeArchive } from "./archive.ts";
import { filesBelow } from "./files_below.ts";
import { LIBRARY_FOLDER } from "./libraries.ts";
import { startFresh, takeSnapshot } from "./pyodide.ts";
import { encodeSnapshot } from "./snapshot_file.ts";
import { sendFiles } from "./send_files.ts";
import { zoneFiles } from "./zones/zone_files.ts";

const [pyodideFolder = "", packageFolder = "", ...zoneSources] = Deno.args;
const pyodide = await startFresh(pyodideFolder);
const { FS } = pyodide._module;

const installed = `${pyodide.runPython("import site; site.getsitepackages()[0]")}/talaria`;
FS.mkdirTree(installed);
for (const { name, isFile } of Deno.readDirSync(packageFolder)) {
  if (isFile) FS.writeFile(`${installed}/${name}`, Deno.readFileSync(`${packageFolder}/${name}`));
}

pyodide.runPython("import talaria.install; talaria.install.install()");
const snapshot = await encodeSnapshot(takeSnapshot(pyodide));

pyodide.runPython("talaria.library.precompile()");
const [moment, tzdata] = zoneSources.map((path) => JSON.parse(Deno.readTextFileSync(path)));
const library = encodeArchive(new Map([...filesBelow(FS, LIBRARY_FOLDER), ...zoneFiles(moment, tzdata)]));

sendFiles([snapshot, library]);
