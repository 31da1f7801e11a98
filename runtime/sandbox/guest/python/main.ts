/** The process that runs Python scripts. */

import { Kind, textOf } from "../../frames.ts";
import { HeapImage } from "../heap_image.ts";
import { HostLink } from "../host_link.ts";
import { serve } from "../serve.ts";
import { HostDevice } from "./host_device.ts";
import { liveRegions, type Pyodide, startFromSnapshot } from "./pyodide.ts";
import { ScratchFiles } from "./scratch_files.ts";
import { decodeSnapshot, verifySnapshot } from "./snapshot_file.ts";

const DEVICE_PATH = "/dev/talaria";
const DEVICE_MAJOR = 200;

const [pyodideFolder = "", snapshotPath = ""] = Deno.args;
const link = new HostLink();
const device = new HostDevice(link);

const pyodide = await restore();
const { FS, memory } = pyodide._module;

FS.registerDevice(FS.makedev(DEVICE_MAJOR, 0), device);
FS.mkdev(DEVICE_PATH, FS.makedev(DEVICE_MAJOR, 0));
pyodide.setStdout({ write: (bytes: Uint8Array) => link.print(Kind.stdout, bytes) });
pyodide.setStderr({ write: (bytes: Uint8Array) => link.print(Kind.stderr, bytes) });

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
