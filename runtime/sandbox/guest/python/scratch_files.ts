import type { FileNode, FileSystem } from "./pyodide.ts";

interface Original {
  node: FileNode;
  mode: number;
  size?: number;
  children: Map<string, FileNode>;
}

/** The in-memory file system lives in JavaScript, where a heap image does not reach. This resets it. */
export class ScratchFiles {
  readonly #fs: FileSystem;
  readonly #originals: Original[] = [];
  readonly #streams: FileSystem["streams"];

  constructor(fs: FileSystem) {
    this.#fs = fs;
    this.#streams = [...fs.streams];
    this.#remember(fs.root);
  }

  /** Removes what a run added. Returns false if the run changed an original file, which is not worth repairing. */
  reset(): boolean {
    const fs = this.#fs;
    if (this.#streams.some((stream, fd) => stream && stream !== fs.streams[fd])) return false;

    for (const stream of fs.streams) {
      if (stream && !this.#streams[stream.fd]) fs.close(stream);
    }
    return this.#originals.every((original) => this.#restore(original));
  }

  #remember(node: FileNode): void {
    const children = new Map(Object.entries(this.#childrenOf(node)));
    this.#originals.push({ node, mode: node.mode, size: node.usedBytes, children });

    // With a zero time, any write is detectable, however soon it comes.
    node.mtime = 0;
    children.forEach((child) => this.#remember(child));
  }

  #restore({ node, mode, size, children }: Original): boolean {
    const rewritten = this.#fs.isFile(mode) && (node.mtime !== 0 || node.usedBytes !== size);
    if (rewritten || node.mode !== mode) return false;
    if (!this.#fs.isDir(mode)) return true;

    const present = this.#childrenOf(node);
    for (const name in present) {
      if (children.has(name)) continue;
      this.#destroy(present[name]!);
      delete present[name];
    }
    for (const [name, child] of children) if (present[name] !== child) return false;
    return true;
  }

  #destroy(node: FileNode): void {
    for (const child of Object.values(this.#childrenOf(node))) this.#destroy(child);
    this.#fs.destroyNode(node);
  }

  #childrenOf({ mode, contents }: FileNode): Record<string, FileNode> {
    return this.#fs.isDir(mode) && contents && !ArrayBuffer.isView(contents) ? contents : {};
  }
}
