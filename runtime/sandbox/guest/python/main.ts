/** The process that runs Python scripts. */

import { Kind, textOf } from "../../frames.ts";
import { HeapImage } from "../heap_image.ts";
import { HostLink } from "../host_link.ts";
import { serve } from "../serve.ts";
import { mountDevice, redirect } from "./devices.ts";
import { HostDevice } from "./host_device.ts";
import { liveRegions, type Pyodide, startFromSnapshot } from "./pyodide.ts";
import { ScratchFiles } from "./scratch_files.ts";
import { decodeSnapshot, verifySnapshot } from "./snapshot_file.ts";

const DEVICE_PATH = "/dev/talaria";

const [pyodideFolder = "", snapshotPath = ""] = Deno.args;
const link = new HostLink();
const device = new HostDevice(link);

const pyodide = await restore();
const { FS, memory } = pyodide._module;

mountDevice(FS, DEVICE_PATH, device);
redirect(FS, 1, "/dev/stdout", (bytes) => link.print(Kind.stdout, bytes));
redirect(FS, 2, "/dev/stderr", (bytes) => link.print(Kind.stderr, bytes));

/** Says whether the script stayed clear of JavaScript, where a rewind cannot follow it. */
const runScript: () => boolean = pyodide.pyimport("talaria.script").connect(DEVICE_PATH);

const image = new HeapImage(memory, liveRegions(pyodide));
const scratch = new ScratchFiles(FS);
let contained = true;

serve({
  memory,

  run(job) {
    device.offer(job);
    contained = runScript();

    const done = device.done!;
    return done.id === 0 ? { result: textOf(done) } : JSON.parse(textOf(done));
  },

  rewind() {
    if (!contained || !scratch.reset()) return false;
    image.restore();
    return true;
  },
}, link);

async function restore(): Promise<Pyodide> {
  const file = Deno.readFileSync(snapshotPath);
  const restored = await startFromSnapshot(pyodideFolder, decodeSnapshot(file), verifySnapshot(file));

  // Pyodide keeps its options, and through them the file, for good.
  file.buffer.transfer(0);
  return restored;
}
