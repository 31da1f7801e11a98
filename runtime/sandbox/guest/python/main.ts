/** The process that runs Python scripts. */

import { type Job, Kind, textOf } from "../../frames.ts";
import { HeapImage } from "../heap_image.ts";
import { HostLink } from "../host_link.ts";
import { serve, type Verdict } from "../serve.ts";
import { mountDevice, redirect } from "./devices.ts";
import { Workspace } from "./files/workspace.ts";
import { HostDevice } from "./host_device.ts";
import { mountLibraries } from "./libraries.ts";
import { liveRegions } from "./live_regions.ts";
import { beforeFatalError, type Pyodide, startFromSnapshot, switchStacksWith } from "./pyodide.ts";
import { ScratchFiles } from "./scratch_files.ts";
import { decodeSnapshot, verifySnapshot } from "./snapshot_file.ts";
import { Stacks } from "./stacks.ts";

const DEVICE_PATH = "/dev/talaria";
const TEMPORARY_FOLDER = "/talaria/tmp";

const [pyodideFolder = "", snapshotPath = "", libraryPath = "", packagesPath] = Deno.args;
const link = new HostLink();
const stacks = new Stacks();

const pyodide = await restore();
const { FS, memory } = pyodide._module;
await mountLibraries(pyodide, libraryPath, packagesPath);
switchStacksWith(pyodide, stacks.onPoll);

let isDead = false;
beforeFatalError(pyodide, () => isDead = true);

FS.mkdirTree(TEMPORARY_FOLDER);
redirect(FS, 1, "/dev/stdout", (bytes) => isDead ? bytes.length : link.print(Kind.stdout, bytes));
redirect(FS, 2, "/dev/stderr", (bytes) => link.print(Kind.stderr, bytes));

const device = new HostDevice(link, () => workspace.files);
mountDevice(FS, DEVICE_PATH, device);

const script = pyodide.pyimport("talaria.script");
const [runScript, runThread] = [script.run_next, script.run_thread];
script.connect(DEVICE_PATH);

const workspace: Workspace = new Workspace(pyodide._module, link);
const image = new HeapImage(memory, liveRegions(pyodide));
const scratch = new ScratchFiles(FS);

/** Whether the last script stayed clear of JavaScript, where a rewind cannot follow it. */
let isContained = true;
let isClean = true;

await serve({ memory, run, rewind }, link);

async function run(job: Job): Promise<Verdict> {
  if (isClean) workspace.enter(job.workspace, job.home);
  isClean = false;
  workspace.host.refusal = undefined;
  workspace.files.markStale();

  device.offer(job);
  isContained = await stacks.run(() => runScript.callPromising(), () => runThread.callPromising());

  const done = device.done!;
  return done.id === 0 ? { result: textOf(done) } : explained(JSON.parse(textOf(done)));
}

/** A script that dies of a refused file operation is told why it was refused. */
function explained(failure: { error: string }): Verdict {
  const { refusal } = workspace.host;
  if (!refusal || !/^(Permission|OS)Error: \[Errno .*$(?![^])/m.test(failure.error)) return failure;

  return { error: `${failure.error}\n${refusal.message}`, error_code: refusal.code };
}

function rewind(): boolean {
  workspace.files.abandon();
  if (!isContained || stacks.hasParked || !scratch.reset()) return false;

  image.restore();
  return isClean = true;
}

async function restore(): Promise<Pyodide> {
  const file = Deno.readFileSync(snapshotPath);
  const restored = await startFromSnapshot(pyodideFolder, decodeSnapshot(file), verifySnapshot(file));

  // Pyodide keeps its options, and through them the file, for good.
  file.buffer.transfer(0);
  return restored;
}
