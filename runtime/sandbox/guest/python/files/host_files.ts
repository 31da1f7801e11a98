import type { FolderEntry, OpenFlags } from "../../../file_protocol.ts";
import type { Pyodide, Stream } from "../pyodide.ts";
import type { FileClient } from "../../file_client.ts";
import { HostFile } from "./host_file.ts";
import { Mappings } from "./mappings.ts";

/**
 * The paths of in-memory files. Every other path is on the host. The standard library looks at `/lib` and
 * `/share/locale` by itself, and on the host that would prompt the user for approval.
 */
const OWN_PATHS = [
  "lib$",
  String.raw`lib/python3[\d.]+(\.zip)?`,
  "share/locale",
  "talaria",
  "proc/self",
  "dev/(null|stdin|stdout|stderr|fd|tty|u?random|talaria)",
];
const IN_MEMORY = new RegExp(`^/+(${OWN_PATHS.join("|")})(/|$)`);

export const AT_FDCWD = -100;
const MAX_PATH_LENGTH = 4095;

export const O = {
  accessMode: 3,
  create: 64,
  exclusive: 128,
  truncate: 512,
  append: 1024,
  folder: 65_536,
  noFollow: 131_072,
};

export interface HostStream extends Stream {
  node: { id: number; mode: number; file: HostFile };
  /** A folder's entries, once it has been listed. Emscripten drops them when the stream is rewound. */
  getdents?: FolderEntry[] | null;
}

/** The script's view of the host's files: its working directory, and the descriptors that lead to the file process. */
export class HostFiles {
  readonly client: FileClient;
  readonly mappings: Mappings;
  cwd = "/";

  readonly #pyodide: Pyodide;
  readonly #open = new Set<HostFile>();
  #lastHandle = 0;
  #syncsDataOnly = false;
  /** `doctest` starts a debugger, which looks for this file. It is reported missing, to avoid prompting the user. */
  #debuggerSettings = "";

  constructor(pyodide: Pyodide, client: FileClient) {
    this.#pyodide = pyodide;
    this.client = client;
    this.mappings = new Mappings(pyodide, client);
  }

  get hasOpenFiles(): boolean {
    return this.#open.values().some((file) => file.isOpen);
  }

  /**
   * Starts a run in this workspace. No file is read until the script uses it, so the workspace's size costs nothing.
   */
  enter(workspace: string, home: string): void {
    this.cwd = workspace;
    this.#lastHandle = 0;
    this.#debuggerSettings = `${home.replace(/\/+$/, "")}/.pdbrc`;
  }

  /** Forgets every file, as when the interpreter is about to be rewound. */
  abandon(): void {
    for (const file of this.#open) file.abandon();
    this.#open.clear();
    this.mappings.abandon();
  }

  /** The absolute path on the host, with links and `..` unresolved. Returns `undefined` for an in-memory file. */
  pathOf(given: string, folder = AT_FDCWD): string | undefined {
    if (given === "") throw this.client.error("ENOENT");

    const path = given.startsWith("/") ? given : `${this.pathOfDescriptor(folder)}/${given}`;
    if (path.length > MAX_PATH_LENGTH) throw this.client.error("ENAMETOOLONG");
    if (path === this.#debuggerSettings) throw this.client.error("ENOENT");
    return IN_MEMORY.test(path) ? undefined : path;
  }

  pathOfDescriptor(fd: number): string {
    if (fd === AT_FDCWD) return this.cwd;

    const stream = this.#pyodide._module.FS.streams[fd];
    if (!stream) throw this.client.error("EBADF");
    return this.streamOf(fd)?.node.file.path ?? stream.path;
  }

  /** Returns `undefined` unless the descriptor refers to a file on the host. */
  streamOf(fd: number): HostStream | undefined {
    const stream = this.#pyodide._module.FS.streams[fd];
    return stream && "file" in stream.node ? stream as HostStream : undefined;
  }

  open(path: string, flags: number, mode: number): HostStream {
    const handle = ++this.#lastHandle;
    const opened = this.client.call("open", handle, path, flagsOf(flags), mode & 0o7777, !(flags & O.noFollow));
    const file = new HostFile(this.client, this.mappings, { handle, ...opened, appends: Boolean(flags & O.append) });
    this.#open.add(file);

    return this.#pyodide._module.FS.createStream({
      node: { id: handle, mode: opened.stat.mode, file },
      path: opened.path,
      // The system appends. Emscripten would seek to the end first, at the cost of another operation.
      flags: flags & O.accessMode,
      position: 0,
      seekable: true,
      stream_ops: this.#streamOperations,
    }) as HostStream;
  }

  /** Treats `fsync` as `fdatasync` while `work` runs. */
  syncingDataOnly(work: () => number): number {
    this.#syncsDataOnly = true;
    try {
      return work();
    } finally {
      this.#syncsDataOnly = false;
    }
  }

  rename(path: string, to: string): void {
    const [from, real] = this.client.call("rename", path, to);
    const moved = (old: string) => `${old}/`.startsWith(`${from}/`) ? real + old.slice(from.length) : old;

    this.cwd = moved(this.cwd);
    for (const file of this.#open) file.path = moved(file.path);
  }

  readonly #streamOperations = {
    read: ({ node }: HostStream, heap: Int8Array, offset: number, length: number, position: number) =>
      node.file.read(new Uint8Array(heap.buffer, heap.byteOffset + offset, length), position),

    write(stream: HostStream, heap: Int8Array, offset: number, length: number, position: number): number {
      const { file } = stream.node;
      const [count, end] = file.write(new Uint8Array(heap.buffer, heap.byteOffset + offset, length), position);

      // Emscripten adds the count.
      if (file.appends && count > 0) stream.position = end - count;
      return count;
    },

    llseek: ({ node, position: current }: HostStream, offset: number, whence: number) => {
      const position = offset + (whence === 2 ? node.file.fstat().size : whence * current);
      if (position < 0) throw this.client.error("EINVAL");
      return position;
    },

    fsync: ({ node }: HostStream) => node.file.sync(this.#syncsDataOnly),
    dup: ({ node }: HostStream) => node.file.retain(),

    close: ({ node: { file } }: HostStream) => {
      try {
        file.release();
      } finally {
        if (!file.isOpen) this.#open.delete(file);
      }
    },
  };
}

function flagsOf(flags: number): OpenFlags {
  const mode = flags & O.accessMode;
  const named = (["append", "create", "exclusive", "truncate", "folder"] as const).filter((name) => flags & O[name]);

  return { read: mode !== 1, write: mode !== 0, ...Object.fromEntries(named.map((name) => [name, true])) };
}
