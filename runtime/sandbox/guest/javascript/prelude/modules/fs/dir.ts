import { withCallback, withPromise } from "../async_forms.ts";
import { withCode } from "../node_errors.ts";
import { optionsOf, pathOf } from "./arguments.ts";
import { readdir } from "./paths.ts";
import type { Dirent } from "./stats.ts";

/** What `opendir` returns. The folder is listed at once. */
export class Dir {
  readonly path: string;
  #entries?: Iterator<Dirent>;

  constructor(path: unknown, options?: unknown) {
    this.path = pathOf(path);
    this.#entries = (readdir(path, { ...optionsOf(options), withFileTypes: true }, "opendir") as Dirent[]).values();
  }

  readSync(): Dirent | null {
    return this.#open().next().value ?? null;
  }

  closeSync(): void {
    this.#open();
    this.#entries = undefined;
  }

  read(callback?: unknown): unknown {
    return callback ? withCallback(() => this.readSync())(callback) : withPromise(() => this.readSync())();
  }

  close(callback?: unknown): unknown {
    return callback ? withCallback(() => this.closeSync())(callback) : withPromise(() => this.closeSync())();
  }

  [Symbol.dispose](): void {
    this.#entries = undefined;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry; (entry = this.readSync());) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }

  #open(): Iterator<Dirent> {
    if (!this.#entries) throw withCode(new Error("Directory handle was closed"), "ERR_DIR_CLOSED");
    return this.#entries;
  }
}
