import { unlessThrown } from "../../../lib/errors.ts";
import type { Archive, Extent } from "./archive.ts";

const FOLDER_MODE = 0o40555;
const FILE_MODE = 0o100444;
const BLOCK_BYTES = 4096;
const DEVICE = 2;
const ERRNO = { EINVAL: 28, ENOENT: 44, EROFS: 69 };

/** 1980, the earliest time that a zip file can hold. */
const MODIFIED = new Date(Date.UTC(1980, 0, 2));

export type FileSource = Pick<Archive, "list" | "read">;

interface Node {
  id: number;
  mode: number;
  source?: FileSource;
  extent?: Extent;
  children?: Map<string, Node>;
}

interface Stream {
  node: Node;
  position: number;
}

/** The parts of Emscripten's file system that a custom mount needs. */
export interface Mounts {
  ErrnoError: new (errno: number) => Error;
  createNode(parent: null, name: string, mode: number, device: number): Node;
  mkdirTree(path: string): void;
  mount(kind: { mount(): Node }, options: object, path: string): void;
}

/** Shows an archive as a read-only folder. No run can change it, so there is nothing in it to reset. */
export function mountArchive(fs: Mounts, path: string, source: FileSource): void {
  fs.mkdirTree(path);
  fs.mount({ mount: () => new ArchiveTree(fs, source).root }, {}, path);
}

/** Shows archives as the subfolders of a folder, which lists none of them. Each is opened when it is first named. */
export function mountArchives(fs: Mounts, path: string, open: (name: string) => FileSource): void {
  fs.mkdirTree(path);
  fs.mount({ mount: () => new ArchiveTree(fs, open).root }, {}, path);
}

class ArchiveTree {
  readonly root: Node;
  readonly #fs: Mounts;
  readonly #content: FileSource | ((name: string) => FileSource);
  readonly #opened = new Map<string, Node>();
  #lastId = 0;

  constructor(fs: Mounts, content: FileSource | ((name: string) => FileSource)) {
    this.#fs = fs;
    this.#content = content;

    const operations = { node_ops: this.#nodeOperations(), stream_ops: this.#streamOperations() };
    this.root = Object.assign(fs.createNode(null, "/", FOLDER_MODE, 0), operations);
  }

  #nodeOperations(): object {
    const refuse = () => this.#fail(ERRNO.EROFS);

    return {
      getattr: describe,
      lookup: (folder: Node, name: string) => this.#lookUp(folder, name) ?? this.#fail(ERRNO.ENOENT),
      readdir: (folder: Node) => [".", "..", ...this.#childrenOf(folder).keys()],
      setattr: refuse,
      mknod: refuse,
      rename: refuse,
      unlink: refuse,
      rmdir: refuse,
      symlink: refuse,
    };
  }

  #streamOperations(): object {
    return {
      read: ({ node }: Stream, heap: Int8Array, offset: number, length: number, position: number) =>
        node.source!.read(node.extent!, position, new Uint8Array(heap.buffer, heap.byteOffset + offset, length)),

      llseek: ({ node, position }: Stream, offset: number, whence: number) => {
        const target = offset + ([0, position, sizeOf(node)][whence] ?? 0);
        return target >= 0 ? target : this.#fail(ERRNO.EINVAL);
      },
    };
  }

  #lookUp(folder: Node, name: string): Node | undefined {
    const open = this.#content;
    if (folder !== this.root || typeof open !== "function") return this.#childrenOf(folder).get(name);

    return unlessThrown(() =>
      this.#opened.getOrInsertComputed(name, () => this.#fill(this.#node(folder, name), open(name)))
    );
  }

  #childrenOf(folder: Node): Map<string, Node> {
    if (!this.root.children && typeof this.#content !== "function") this.#fill(this.root, this.#content);
    return folder.children ?? new Map();
  }

  #fill(folder: Node, source: FileSource): Node {
    const childOf = (parent: Node, name: string) =>
      (parent.children ??= new Map()).getOrInsertComputed(name, () => this.#node(parent, name));

    for (const [path, extent] of source.list()) {
      Object.assign(path.split("/").reduce(childOf, folder), { mode: FILE_MODE, source, extent });
    }
    return folder;
  }

  /**
   * Avoids Emscripten's node constructor, which reads the clock. Only a process's first run would make those readings,
   * so its replay would differ.
   */
  #node(parent: Node, name: string): Node {
    // Ids are negative, so that they never match a node in Emscripten's name table.
    return Object.assign(Object.create(this.root), { id: --this.#lastId, name, parent, children: undefined });
  }

  #fail(errno: number): never {
    throw new this.#fs.ErrnoError(errno);
  }
}

function describe(node: Node): object {
  const size = sizeOf(node);
  const identity = { dev: DEVICE, ino: Math.abs(node.id), mode: node.mode, nlink: 1, uid: 0, gid: 0, rdev: 0 };
  const times = { atime: MODIFIED, mtime: MODIFIED, ctime: MODIFIED };

  return { ...identity, ...times, size, blksize: BLOCK_BYTES, blocks: Math.ceil(size / BLOCK_BYTES) };
}

function sizeOf({ extent }: Node): number {
  return extent?.[1] ?? 0;
}
