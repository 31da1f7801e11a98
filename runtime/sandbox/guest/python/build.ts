/** The process that boots CPython from scratch, loads our package, and sends the host a snapshot and a library. */

import { encodeArchive } from "./archive.ts";
import { filesBelow, sendFiles } from "./build_output.ts";
import { LIBRARY_FOLDER } from "./libraries.ts";
import { makeAllImmortal, startFresh, takeSnapshot } from "./pyodide.ts";
import { encodeSnapshot } from "./snapshot_file.ts";
import { zoneFiles } from "./zones/zone_files.ts";

// The host keeps only the start and the end of this output. Python's message comes last, and a stack would follow it.
addEventListener("unhandledrejection", ({ reason }) => {
  console.error(Object(reason).message ?? reason);
  Deno.exit(1);
});

const [pyodideFolder = "", sourceFolder = "", ...zoneSources] = Deno.args;
const pyodide = await startFresh(pyodideFolder);
const { FS } = pyodide._module;

function copyModules(from: string, to: string): void {
  FS.mkdirTree(to);

  for (const { name, isDirectory } of Deno.readDirSync(from)) {
    if (name.endsWith(".py")) FS.writeFile(`${to}/${name}`, Deno.readFileSync(`${from}/${name}`));
    else if (isDirectory && name !== "__pycache__") copyModules(`${from}/${name}`, `${to}/${name}`);
  }
}

copyModules(`${sourceFolder}/talaria`, `${pyodide.runPython("import site; site.getsitepackages()[0]")}/talaria`);
pyodide.runPython("import talaria.error_numbers; talaria.error_numbers.install()");
pyodide.runPython("import talaria.install; talaria.install.install()");
makeAllImmortal(pyodide);
const snapshot = encodeSnapshot(takeSnapshot(pyodide));

copyModules(`${sourceFolder}/library`, LIBRARY_FOLDER);
pyodide.runPython("talaria.library.precompile()");
const [moment, tzdata] = zoneSources.map((path) => JSON.parse(Deno.readTextFileSync(path)));
const library = encodeArchive(new Map([...filesBelow(FS, LIBRARY_FOLDER), ...zoneFiles(moment, tzdata)]));

sendFiles([snapshot, library]);
