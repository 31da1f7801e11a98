/** The process that runs Python scripts. */

import { type Job, Kind, textOf } from "../../../process/frames.ts";
import { HeapImage } from "../heap_image.ts";
import { HostLink } from "../host_connection.ts";
import { serve, type Verdict } from "../serve.ts";
import { HostDevice, mountDevice, mountRandomDevices, redirect } from "./devices.ts";
import { FileClient } from "./files/file_client.ts";
import { HostFiles } from "./files/host_files.ts";
import { adaptSqlite } from "./files/sqlite.ts";
import { takeOverSystemCalls } from "./files/system_calls.ts";
import { mountLibraries } from "./libraries.ts";
import { beforeFatalError, liveRegions, type Pyodide, startFromSnapshot, switchStacksWith } from "./pyodide.ts";
import { ScratchFiles } from "./scratch_files.ts";
import { decodeSnapshot, verifySnapshot } from "./snapshot_file.ts";
import { Stacks } from "./stacks.ts";

const DEVICE_PATH = "/dev/talaria";
/** As in `talaria/temporary.py`. */
const IN_MEMORY_FOLDER = "/talaria/tmp";

const [channel = "", pyodideFolder = "", snapshotPath = "", libraryPath = "", packagesPath] = Deno.args;
const link = new HostLink();
const stacks = new Stacks();

const pyodide = await restore();
const { FS, memory } = pyodide._module;
await mountLibraries(pyodide, libraryPath, packagesPath);
switchStacksWith(pyodide, stacks.onPoll);

let isDead = false;
beforeFatalError(pyodide, () => isDead = true);

const client = new FileClient(pyodide._module, link, channel);
const files = new HostFiles(pyodide, client);

FS.mkdirTree(IN_MEMORY_FOLDER);
mountRandomDevices(FS);
redirect(FS, 1, "/dev/stdout", (bytes) => isDead ? bytes.length : print(Kind.stdout, bytes));
redirect(FS, 2, "/dev/stderr", (bytes) => print(Kind.stderr, bytes));

const device = new HostDevice(link, files);
mountDevice(FS, DEVICE_PATH, device);

const script = pyodide.pyimport("talaria.script");
const [runScript, runThread] = [script.run_next, script.run_thread];
script.connect(DEVICE_PATH);

takeOverSystemCalls(pyodide, files);
adaptSqlite(pyodide, files);
const image = new HeapImage(memory, liveRegions(pyodide));
const scratch = new ScratchFiles(FS);

/** Whether the last script stayed clear of JavaScript, where a rewind cannot follow it. */
let isContained = true;
let isClean = true;

await serve({ memory, run, rewind }, link);

async function run(job: Job): Promise<Verdict> {
  if (isClean) files.enter(job.workspace, job.home);
  isClean = false;
  client.startRun();

  device.offer(job);
  isContained = await stacks.run(() => runScript.callPromising(), () => runThread.callPromising());

  const done = device.done!;
  const verdict = done.id === 0 ? { result: textOf(done) } : explained(JSON.parse(textOf(done)));

  for (const message of client.unseenRefusals) {
    link.print(Kind.stderr, new TextEncoder().encode(`[A file operation was refused. ${message}]\n`));
  }
  return verdict;
}

/** A script that dies of a refused file operation is told why it was refused. */
function explained(failure: { error: string }): Verdict {
  const { lastRefusal: refusal } = client;
  const [, errno, sqlite] =
    /^(?:\w+Error: \[Errno (\d+)\]|(sqlite3\.OperationalError)).*$(?![^])/m.exec(failure.error) ?? [];
  if (!refusal || (!sqlite && Number(errno) !== refusal.errno)) return failure;

  client.unseenRefusals.delete(refusal.message);
  return { error: `${failure.error}\n${refusal.message}`, error_code: refusal.code };
}

function print(kind: number, bytes: Uint8Array): number {
  files.mappings.storeAll({ onlySmall: true });
  return link.print(kind, bytes);
}

function rewind(): boolean {
  files.abandon();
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
