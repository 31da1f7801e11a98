/** The process that starts CPython the slow way, loads our package into it, and sends the host a snapshot. */

import { Kind } from "../../frames.ts";
import { HostLink } from "../host_link.ts";
import { startFresh, takeSnapshot } from "./pyodide.ts";
import { encodeSnapshot } from "./snapshot_file.ts";

const [pyodideFolder = "", packageFolder = ""] = Deno.args;
const pyodide = await startFresh(pyodideFolder);
const { FS } = pyodide._module;

const installed = `${pyodide.runPython("import site; site.getsitepackages()[0]")}/talaria`;
FS.mkdirTree(installed);
for (const { name, isFile } of Deno.readDirSync(packageFolder)) {
  if (isFile) FS.writeFile(`${installed}/${name}`, Deno.readFileSync(`${packageFolder}/${name}`));
}

pyodide.runPython("import talaria.install; talaria.install.install()");
new HostLink().send(Kind.snapshot, 0, await encodeSnapshot(takeSnapshot(pyodide)));
