/** With `heap.ts`, all that we use of Pyodide's private API, which is why its version is pinned exactly. */

import "./bare_environment.ts";
import { loadPyodide, type PyodideAPI } from "pyodide";
import createModule from "pyodide/pyodide.asm.mjs";
import type { Mounts } from "./archive_mount.ts";
import { fillSmallGaps, type Heap, liveRegions } from "./heap.ts";

/** A node of Emscripten's in-memory file system. */
export interface FileNode {
  mode: number;
  mtime: number;
  usedBytes?: number;
  contents?: Record<string, FileNode> | Uint8Array;
}

export interface Device {
  read(stream: unknown, buffer: Int8Array, offset: number, length: number): number;
  write(stream: unknown, buffer: Int8Array, offset: number, length: number): number;
}

export interface Stream {
  fd: number;
  path: string;
  position: number;
  flags: number;
  node: object;
}

export interface FileSystem extends Mounts {
  root: FileNode;
  streams: (Stream | null)[];
  createDevice: { major: number };
  ErrnoError: new (errno: number) => Error & { errno: number };
  chdir(path: string): void;
  close(stream: Stream): void;
  createStream(fields: object): Stream;
  cwd(): string;
  destroyNode(node: FileNode): void;
  isDir(mode: number): boolean;
  isFile(mode: number): boolean;
  makedev(major: number, minor: number): number;
  mkdev(path: string, device: number): void;
  mkdir(path: string, mode?: number): void;
  open(path: string, flags: string | number, mode?: number): Stream;
  read(stream: Stream, target: Uint8Array, offset: number, length: number): number;
  readdir(path: string): string[];
  readFile(path: string, options?: { flags: number }): Uint8Array;
  registerDevice(device: number, operations: Device): void;
  stat(path: string): { mode: number };
  unlink(path: string): void;
  writeFile(path: string, data: Uint8Array, options?: { flags: number; mode: number }): void;
}

export interface EmscriptenModule extends Heap {
  FS: FileSystem;
  SOCKFS: { pollAsync(list: number, count: number): Promise<number> | null };
  growMemory(bytes: number): number;
  mmapAlloc(length: number): number;
  ERRNO_CODES: Record<string, number>;
  API: { scheduleCallback(callback: () => void): void };
  wasmTable: WebAssembly.Table;
  addFunction(call: (...args: number[]) => unknown, signature: string): number;
  _sqlite3_vfs_find(name: 0): number;
  _PyObject_Vectorcall(callable: number, args: number, count: number, keywords: number): number;
}

export type SystemCall = (...args: (number | bigint)[]) => number;

export type Pyodide = PyodideAPI & {
  /** The system calls that the C library makes, by name. Set an entry to override one. */
  systemCalls: Map<string, SystemCall>;
  _module: EmscriptenModule;
  _api: { fatal_error(error: unknown): never };
};

interface Settings {
  instantiateWasm(imports: { env: Record<string, SystemCall> }, onReady: unknown): unknown;
}

const SYSTEM_CALL = /^(__syscall_\w+|_(mmap|msync|munmap|localtime|mktime)_js)$/;

/** The offset of `tp_vectorcall` in a type object. Subclasses do not inherit it. */
const TP_VECTORCALL = 200;

/** An interpreter's memory, without the parts that hold nothing. */
export interface Snapshot {
  /** What Pyodide itself needs to link that memory to JavaScript again. */
  header: Uint8Array;
  memoryBytes: number;
  parts: { start: number; bytes: Uint8Array }[];
}

export interface StoredSnapshot extends Omit<Snapshot, "parts"> {
  /** Throws if the snapshot is damaged. */
  copyTo(memory: Uint8Array): void;
}

/** The hash seed is fixed so that sets iterate alike in every process, which replaying a run depends on. */
const ENVIRONMENT = { PYTHONHASHSEED: "0", PYTHONINSPECT: "", LANG: "C.UTF-8", HOME: "/home/talaria" };

export function startFresh(indexURL: string): Promise<Pyodide> {
  return load({ indexURL, _makeSnapshot: true, createPyodideModule: createModule });
}

export async function startFromSnapshot(indexURL: string, snapshot: StoredSnapshot): Promise<Pyodide> {
  const systemCalls = new Map<string, SystemCall>();

  // Pyodide would copy all of memory back, stack and all. Given only the header, it copies nothing.
  async function createPyodideModule(settings: Settings) {
    routeSystemCalls(settings, systemCalls);
    const module: EmscriptenModule = await createModule(settings);

    if (snapshot.memoryBytes > module.memory.buffer.byteLength) module.growMemory(snapshot.memoryBytes);
    snapshot.copyTo(new Uint8Array(module.memory.buffer));
    return module;
  }

  return Object.assign(await load({ indexURL, _loadSnapshot: snapshot.header, createPyodideModule }), { systemCalls });
}

/** A wasm instance's imports are fixed when it is created, so each system call goes through a table that can change. */
function routeSystemCalls(settings: Settings, table: Map<string, SystemCall>): void {
  const instantiate = settings.instantiateWasm;

  settings.instantiateWasm = (imports, onReady) => {
    for (const [name, call] of Object.entries(imports.env)) {
      if (!SYSTEM_CALL.test(name)) continue;

      table.set(name, call);
      imports.env[name] = Object.assign((...args: (number | bigint)[]) => table.get(name)!(...args), call);
    }
    return instantiate(imports, onReady);
  };
}

/** Calls `listener` every few steps, whenever the interpreter checks for signals. It cannot fail the script. */
export function onInterpreterTick(pyodide: Pyodide, listener: (() => void) | undefined): void {
  const signals = listener && Object.defineProperty({}, 0, {
    get: () => (listener(), 0),
    set() {},
  });
  pyodide.setInterruptBuffer(signals as Int32Array);
}

/** The address of one of the interpreter's C variables. */
export function addressOf({ _module: module }: Pyodide, name: "tzname" | "PyExc_OSError"): number {
  return module.LDSO.loadedLibsByName.__main__.exports[name].valueOf();
}

/** Makes every call of `OSError` itself, from C or Python, call the Python function at this address instead. */
export function replaceOsErrorCall(pyodide: Pyodide, replacement: number): void {
  const module = pyodide._module;
  const call = module.addFunction(
    (_type, args, count, keywords) => module._PyObject_Vectorcall(replacement, args!, count!, keywords!),
    "iiiii",
  );

  const memory = new DataView(module.memory.buffer);
  memory.setUint32(memory.getUint32(addressOf(pyodide, "PyExc_OSError"), true) + TP_VECTORCALL, call, true);
}

export function makeAllImmortal(pyodide: Pyodide): void {
  const { memory, LDSO } = pyodide._module;
  const setImmortal = LDSO.loadedLibsByName.__main__.exports._Py_SetImmortal;
  const visit = pyodide.runPython("talaria.freeze.make_all_immortal");

  visit((start: number, count: number) =>
    new Uint32Array(memory.buffer, start, count).forEach((at) => setImmortal(at))
  );
  visit.destroy();
}

export function takeSnapshot(pyodide: Pyodide): Snapshot {
  fillSmallGaps(pyodide._module);
  const whole = pyodide.makeMemorySnapshot();
  const heap = new Uint8Array(pyodide._module.memory.buffer);

  return {
    header: whole.subarray(0, whole.length - heap.length),
    memoryBytes: heap.length,
    parts: liveRegions(pyodide._module).map(([start, end]) => ({ start, bytes: heap.subarray(start, end) })),
  };
}

/** Lets `onPoll` suspend a call of `poll`, by returning a promise. It is given the first descriptor polled. */
export function switchStacksWith({ _module: module }: Pyodide, onPoll: (fd: number) => Promise<number> | null): void {
  module.SOCKFS.pollAsync = (list, count) =>
    count === 1 ? onPoll(new DataView(module.memory.buffer).getInt32(list, true)) : null;

  // Pyodide waits for a turn of the event loop before it enters a new stack. A microtask does as well.
  module.API.scheduleCallback = (callback) => void Promise.resolve().then(callback);
}

/** Calls `listener` before Pyodide writes the interpreter's whole stack to stdout. */
export function beforeFatalError({ _api: api }: Pyodide, listener: () => void): void {
  const report = api.fatal_error;

  api.fatal_error = (error) => {
    listener();
    return report(error);
  };
}

export function countLinkedLibraries({ _module: module }: Pyodide): number {
  return Object.keys(module.LDSO.loadedLibsByName).length;
}

async function load(options: object): Promise<Pyodide> {
  return await loadPyodide({ ...options, env: { ...ENVIRONMENT }, stdin: () => null }) as Pyodide;
}
