import { type LockType, MAX_TRANSFER_BYTES, type RangeLock, type Stat } from "../../../file_protocol.ts";
import type { FileClient } from "../../file_client.ts";
import type { Mappings } from "./mappings.ts";

/** An open file on the host. Duplicates of its descriptor share this object, and so do its mappings. */
export class HostFile {
  readonly handle: number;
  /** Identifies the file, however many times it is opened. */
  readonly inode: string;
  /** The file's status when it was opened. */
  readonly stat: Stat;
  readonly appends: boolean;
  /** Its real path, updated for the script's own renames but not for those of other programs. */
  path: string;

  readonly #client: FileClient;
  readonly #mappings: Mappings;
  readonly #openedAt: number;
  #users = 1;

  constructor(
    client: FileClient,
    mappings: Mappings,
    { handle, path, stat, appends }: Pick<HostFile, "handle" | "path" | "stat" | "appends">,
  ) {
    this.#client = client;
    this.#mappings = mappings;
    this.#openedAt = client.count;
    this.handle = handle;
    this.inode = `${stat.dev}:${stat.ino}`;
    this.path = path;
    this.stat = stat;
    this.appends = appends;
  }

  get isOpen(): boolean {
    return this.#users > 0;
  }

  retain(): void {
    this.#users++;
  }

  release(): void {
    if (this.isOpen && --this.#users === 0) this.#client.call("close", this.handle);
  }

  /** The run is over, and the file process has closed the file. */
  abandon(): void {
    this.#users = -Infinity;
  }

  /** CPython and SQLite both call this right after opening a file, so the result of the open is reused. */
  fstat(): Stat {
    const isFresh = this.#client.count === this.#openedAt && this.#client.isUpToDate;
    return isFresh ? this.stat : this.#client.call("fstat", this.handle);
  }

  /** Fills `target`, unless the file ends first. */
  read(target: Uint8Array, position: number): number {
    this.#mappings.store(this.inode);

    for (let filled = 0;;) {
      const wanted = Math.min(target.length - filled, MAX_TRANSFER_BYTES);
      const { bytes } = this.#client.transfer(["read", this.handle, position + filled, wanted]);

      target.set(bytes, filled);
      filled += bytes.length;
      if (bytes.length < wanted || filled === target.length) return filled;
    }
  }

  /** Returns how many bytes were written, and the position after them. */
  write(source: Uint8Array, position: number): [count: number, end: number] {
    this.#mappings.store(this.inode);
    let written = 0;

    while (written < source.length) {
      const part = source.subarray(written, written + MAX_TRANSFER_BYTES);

      try {
        const [count, end] = this.#client.transfer(["write", this.handle, position], part).value;
        this.#mappings.noteWrite(this.inode, end - count, part.subarray(0, count));
        [written, position] = [written + count, end];
      } catch (error) {
        // The caller must learn of the part that was written. Its next attempt gets the error.
        if (written === 0) throw error;
        break;
      }
    }
    return [written, position];
  }

  truncate(size: number): void {
    this.#mappings.store(this.inode);
    this.#client.call("truncate", this.handle, size);
  }

  sync(isDataOnly: boolean): void {
    this.#mappings.store(this.inode);
    this.#client.call("sync", this.handle, isDataOnly);
  }

  lockFile(type: LockType): void {
    this.#mappings.aroundLocking(this.inode, type, () => this.#client.call("lockFile", this.handle, type));
  }

  lockRange(lock: RangeLock): void {
    this.#mappings.aroundLocking(this.inode, lock[0], () => this.#client.call("lockRange", this.handle, lock));
  }
}
