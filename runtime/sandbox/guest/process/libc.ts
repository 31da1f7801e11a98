/** The C library, as a sandbox process uses it. */

const [int, long, pointer] = ["i32", "i64", "buffer"] as const;

function returnsInt<const Parameters extends readonly Deno.NativeType[]>(...parameters: Parameters) {
  return { parameters, result: int };
}

/** Of these, macOS uses only `mkfifo`. */
const FUNCTIONS = {
  __errno_location: { parameters: [], result: "pointer" },
  __xpg_strerror_r: returnsInt(int, pointer, long),
  alarm: returnsInt(int),
  close: returnsInt(int),
  connect: returnsInt(int, pointer, int),
  dup2: returnsInt(int, int),
  fork: returnsInt(),
  getpagesize: returnsInt(),
  getpid: returnsInt(),
  getppid: returnsInt(),
  kill: returnsInt(int, int),
  madvise: returnsInt(long, long, int),
  malloc_trim: returnsInt(long),
  mkfifo: returnsInt(pointer, int),
  mmap: { parameters: [long, long, int, int, int, long], result: long },
  open: returnsInt(pointer, int),
  poll: returnsInt(pointer, long, int),
  prctl: returnsInt(int, long, long, long, long),
  pread: { parameters: [int, pointer, long, long], result: long },
  read: returnsInt(int, pointer, long),
  readlink: returnsInt(pointer, pointer, long),
  sched_yield: returnsInt(),
  socket: returnsInt(int, int, int),
  syscall: returnsInt(long, long, long, pointer),
  times: { parameters: [pointer], result: long },
  waitpid: returnsInt(int, pointer, int),
  write: returnsInt(int, pointer, long),
} as const;

type Functions = typeof FUNCTIONS;

export interface Mapping {
  start: bigint;
  length: bigint;
  /** Such as `r-xp`. The last letter is `s` if the mapping is shared. */
  access: string;
  /** How much of it the process has written to. */
  writtenBytes: number;
}

export const OpenMode = { read: 0, write: 1, readWrite: 2 } as const;

const MS_PER_TICK = 10;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export function cString(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(`${text}\0`);
}

/** Needs the `ffi` permission. Whoever keeps the result while a script runs should name only the functions it needs. */
export function bind<Name extends keyof Functions>(...names: Name[]): Deno.DynamicLibrary<Pick<Functions, Name>> {
  const functions = Object.fromEntries(names.map((name) => [name, FUNCTIONS[name]])) as Pick<Functions, Name>;
  return Deno.dlopen(Deno.build.os === "darwin" ? "libSystem.B.dylib" : "libc.so.6", functions);
}

/**
 * Linux's C library. Creating it needs the `ffi` permission, and using it does not. A script can import the modules of
 * its process, and change their prototypes. So an instance must never be exported, and once a script has run, it
 * may be used only through `call`, with arguments that no script can change.
 */
export class Libc {
  readonly call: Deno.DynamicLibrary<Functions>["symbols"] =
    bind(...Object.keys(FUNCTIONS) as (keyof Functions)[]).symbols;
  readonly #errno = new Int32Array(Deno.UnsafePointerView.getArrayBuffer(this.call.__errno_location()!, 4));
  readonly #buffer = new Uint8Array(8192);

  /** Throws if `result` is a failure. `what` names the call. */
  check(what: string, result: number): number {
    if (result >= 0) return result;

    this.call.__xpg_strerror_r(this.#errno[0]!, this.#buffer, BigInt(this.#buffer.length));
    throw new Error(`${what} failed: ${decoder.decode(this.#buffer.subarray(0, this.#buffer.indexOf(0)))}`);
  }

  open(path: string, mode: number): number {
    return this.check(`Opening ${path}`, this.call.open(cString(path), mode));
  }

  /** Makes each of the descriptors `targets` refer to the file that `fd` refers to, and closes `fd`. */
  moveTo(fd: number, targets: readonly number[]): void {
    for (const target of targets) this.check("dup2", this.call.dup2(fd, target));
    this.call.close(fd);
  }

  /** The processor time of all the children that have been collected. */
  childrenMs(): number {
    const ticks = new BigInt64Array(4);
    this.call.times(ticks);
    return Number(ticks[2]! + ticks[3]!) * MS_PER_TICK;
  }

  /** Deno reads `/proc` only for a process that has every permission. */
  readText(path: string): string {
    const fd = this.open(path, OpenMode.read);
    let text = "";

    for (let count; (count = this.call.read(fd, this.#buffer, BigInt(this.#buffer.length))) > 0;) {
      text += decoder.decode(this.#buffer.subarray(0, count));
    }
    this.call.close(fd);
    return text;
  }

  /** What each open descriptor refers to: a path, or a name such as `pipe:[123]`. */
  descriptors(): Map<number, string> {
    const [, size] = /^FDSize:\s*(\d+)/m.exec(this.readText("/proc/self/status"))!;
    const targets = new Map<number, string>();

    for (let fd = 0; fd < Number(size); fd++) {
      const length = this.call.readlink(cString(`/proc/self/fd/${fd}`), this.#buffer, BigInt(this.#buffer.length));
      if (length > 0) targets.set(fd, decoder.decode(this.#buffer.subarray(0, length)).replace(/ \(deleted\)$/, ""));
    }
    return targets;
  }

  /** `smaps` is slow to read, and is the only one that gives `writtenBytes`. */
  mappings(file: "maps" | "smaps" = "maps"): Mapping[] {
    const text = this.readText(`/proc/self/${file}`);
    const entries = text.matchAll(/^(\w+)-(\w+) (\S+) .*(?:\nSize:[^]*?^Anonymous:\s*(\d+))?/gm);

    return Array.from(entries, ([, from, to, access = "", kilobytes = 0]) => {
      const [start, end] = [BigInt(`0x${from}`), BigInt(`0x${to}`)];
      return { start, length: end - start, access, writtenBytes: 1024 * Number(kilobytes) };
    });
  }
}

/** Creates named pipes that only their owner can open. This also works on macOS. */
export function makePipes(paths: readonly string[]): void {
  const library = bind("mkfifo");
  const hint = "Set sandbox.cache_dir to a folder on a local disk that has free space.";

  for (const path of paths) {
    if (library.symbols.mkfifo(cString(path), 0o600) < 0) throw new Error(`Cannot create the pipe ${path}. ${hint}`);
  }
  library.close();
}
