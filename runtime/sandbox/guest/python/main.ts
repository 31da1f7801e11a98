/** The process that runs Python scripts. */

import { type Frame, type Job, Kind, textOf } from "../../../process/frames.ts";
import { FileClient } from "../file_client.ts";
import { HostConnection } from "../host_connection.ts";
import { guestOptions } from "../process/options.ts";
import { type ScriptResult, serve } from "../serve.ts";
import { HostDevice, mountDevice, mountRandomDevices, redirect } from "./devices.ts";
import { HostFiles } from "./files/host_files.ts";
import { adaptSqlite } from "./files/sqlite.ts";
import { takeOverSystemCalls } from "./files/system_calls.ts";
import { liveRegions } from "./heap.ts";
import { hashOfArchive, mountLibraries } from "./libraries.ts";
import { LocalZone } from "./local_time.ts";
import { beforeFatalError, countLinkedLibraries, switchStacksWith } from "./pyodide.ts";
import { restore } from "./restore.ts";
import { ScratchFiles } from "./scratch_files.ts";
import { Stacks } from "./stacks.ts";
import { connectStdin } from "./stdin.ts";

const DEVICE_PATH = "/dev/talaria";
/** As in `talaria/temporary.py`. */
const IN_MEMORY_FOLDER = "/talaria/tmp";
/** What the payload of a `done` frame is, by its id. As in `talaria/script.py`. */
const Done = { data: 0, failure: 1, repr: 2 };

const { channel, assets, preload } = guestOptions();
const [pyodideFolder = "", snapshotPath = "", libraryPath = "", ...packagePaths] = assets;
const connection = new HostConnection();
const stacks = new Stacks();

const pyodide = await restore(pyodideFolder, snapshotPath);
const { ERRNO_CODES, FS, memory } = pyodide._module;
const archives = mountLibraries(FS, connection, libraryPath, packagePaths);
switchStacksWith(pyodide, stacks.onPoll);

let isDead = false;
beforeFatalError(pyodide, () => isDead = true);

const client = new FileClient(connection, channel, (name) => new FS.ErrnoError(ERRNO_CODES[name] ?? ERRNO_CODES.EIO!));
const files = new HostFiles(pyodide, client);

FS.mkdirTree(IN_MEMORY_FOLDER);
mountRandomDevices(FS);
redirect(FS, 1, "/dev/stdout", (bytes) => isDead ? bytes.length : print(Kind.stdout, bytes));
redirect(FS, 2, "/dev/stderr", (bytes) => print(Kind.stderr, bytes));

const zone = new LocalZone(pyodide);
const device = new HostDevice(connection, files, zone);
mountDevice(FS, DEVICE_PATH, device);

const script = pyodide.pyimport("talaria.script");
const [runScript, runThread] = [script.run_next, script.run_thread];
script.connect(DEVICE_PATH);

const linuxErrno: (errno: number) => number = pyodide.pyimport("talaria.error_numbers").to_linux;

takeOverSystemCalls(pyodide, files);
adaptSqlite(pyodide, files);
const scratch = new ScratchFiles(FS);

/** Whether the last script avoided Pyodide's JavaScript modules, whose effects a rewind cannot undo. */
let isContained = true;
let isClean = true;
let cleanLibraries = countLinkedLibraries(pyodide);

await serve({
  language: "python",
  memory,
  run,
  liveRegions: () => liveRegions(pyodide._module),
  reset,
  preload: preload && (() => importAhead(preload)),
  checkFiles: () => archives.forEach((archive) => archive.check()),
}, connection);

async function run(job: Job): Promise<ScriptResult> {
  if (isClean) {
    files.enter(job.workspace, job.home);
    zone.start(job.timeZone);
    if (job.hasStdin) connectStdin(FS, connection);
  }
  isClean = false;
  client.startRun();

  device.offer(job);
  isContained = await stacks.run(() => runScript.callPromising(), () => runThread.callPromising());

  const outcome = outcomeOf(device.done!);

  for (const message of client.unseenDenials) {
    connection.print(Kind.stderr, new TextEncoder().encode(`[A file operation was refused. ${message}]\n`));
  }
  return outcome;
}

function outcomeOf(done: Frame): ScriptResult {
  if (done.id === Done.data) return { result: textOf(done) };

  const payload = JSON.parse(textOf(done));
  return done.id === Done.repr ? { result: "null", result_repr: payload } : withDenialReason(payload);
}

/** If the script failed because a file operation was denied, adds the reason to its error. */
function withDenialReason(failure: { error: string }): ScriptResult {
  const { lastDenial: refusal } = client;
  const [, errno, sqlite] =
    /^(?:\w+Error: \[Errno (\d+)\]|(sqlite3\.OperationalError)).*$(?![^])/m.exec(failure.error) ?? [];
  if (!refusal || (!sqlite && Number(errno) !== linuxErrno(refusal.errno!))) return failure;

  client.unseenDenials.delete(refusal.message);
  return { error: `${failure.error}\n${refusal.message}`, error_code: refusal.code };
}

function print(kind: number, bytes: Uint8Array): number {
  files.mappings.storeAll({ onlySmall: true });
  return connection.print(kind, bytes);
}

function reset(): boolean {
  files.abandon();
  // Linking changes tables that lie outside wasm memory.
  const hasLinked = countLinkedLibraries(pyodide) > cleanLibraries;
  return isClean = isContained && !hasLinked && !stacks.hasParked && scratch.reset();
}

function importAhead(modules: string[]): void {
  pyodide.pyimport("talaria.package_folders").preload(packagePaths.map(hashOfArchive).join(" "), modules.join(" "));
  cleanLibraries = countLinkedLibraries(pyodide);
}
