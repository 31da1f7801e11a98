import { differingRuns, gatherRuns } from "../../../byte_runs.ts";
import { type ByteRun, MAX_TRANSFER_BYTES, type Stat } from "../../../file_protocol.ts";
import type { EmscriptenModule } from "../pyodide.ts";
import type { FileClient } from "../../file_client.ts";

/** Comparing a mapping up to this size with its file is cheap enough to do at every chance. */
const SMALL_BYTES = 1024 * 1024;

export interface MappedFile {
  readonly handle: number;
  readonly inode: string;
  readonly path: string;
  fstat(): Stat;
  read(target: Uint8Array, position: number): number;
  sync(isDataOnly: boolean): void;
  retain(): void;
  release(): void;
}

export interface MappingOptions {
  file: MappedFile;
  length: number;
  position: number;
  isShared: boolean;
  isWritable: boolean;
}

/** Emulates a memory mapping with a copy of part of a file in the guest's memory. */
export class Mapping {
  readonly file: MappedFile;
  readonly address: number;
  readonly length: number;
  readonly position: number;
  readonly isSmall: boolean;
  /** Whether it is part of SQLite's index of a write-ahead log. */
  readonly isWalIndex: boolean;

  readonly #module: EmscriptenModule;
  readonly #client: FileClient;
  readonly #isShared: boolean;
  /** The last known contents of the file. It is kept only if the script's changes must be written to the file. */
  readonly #stored?: Uint8Array;
  /** The file's size and time when a large mapping was last loaded. */
  #version?: string;

  constructor(module: EmscriptenModule, client: FileClient, options: MappingOptions) {
    const { file, length, position, isShared, isWritable } = options;

    this.address = module.mmapAlloc(length) >>> 0;
    if (!this.address) throw client.error("ENOMEM");

    this.file = file;
    this.length = length;
    this.position = position;
    this.isSmall = length <= SMALL_BYTES;
    this.isWalIndex = file.path.endsWith("-shm");
    this.#module = module;
    this.#client = client;
    this.#isShared = isShared;

    if (!this.isSmall) this.#version = versionOf(file);
    file.read(this.#bytes(0, length), position);
    if (isShared && isWritable) this.#stored = this.#bytes(0, length).slice();
  }

  get writesToFile(): boolean {
    return this.#stored !== undefined;
  }

  /** Whether the script has changed any of the first `count` bytes since they were last written. */
  isChanged(count: number): boolean {
    return this.#stored !== undefined && differingRuns(this.#bytes(0, count), this.#stored, 0).length > 0;
  }

  /** Writes what the script has changed. `onWrite` must `put` each part into the file's mappings, this one included. */
  store(onWrite: (position: number, bytes: Uint8Array) => void): void {
    for (let at = 0; this.#stored && at < this.length; at += MAX_TRANSFER_BYTES) {
      const now = this.#bytes(at, MAX_TRANSFER_BYTES);
      const runs = differingRuns(now, this.#stored.subarray(at), this.position + at);
      if (runs.length === 0) continue;

      const bytes = gatherRuns(now, this.position + at, runs);
      this.#client.transfer(["storeMapping", this.file.handle, runs], bytes);
      forEachRun(runs, bytes, onWrite);
    }
  }

  /** Loads what other programs have written. It overwrites the script's changes, so call `store` first. */
  load(): void {
    if (!this.#isShared || (!this.isSmall && this.#version === (this.#version = versionOf(this.file)))) return;
    for (let at = 0; at < this.length; at += MAX_TRANSFER_BYTES) this.loadRange(at, MAX_TRANSFER_BYTES);
  }

  /** Returns whether anything differed. */
  loadRange(at: number, count: number): boolean {
    const known = this.#bytes(at, count);
    const { value: runs, bytes } = this.#client.transfer(["loadMapping", this.file.handle, this.position + at], known);

    forEachRun(runs, bytes, (position, part) => this.put(position, part));
    return runs.length > 0;
  }

  /** Updates the copy with bytes that the file now has at `position`. */
  put(position: number, bytes: Uint8Array): void {
    const offset = position - this.position;
    if (!this.#isShared || offset >= this.length) return;

    const part = bytes.subarray(Math.max(0, -offset), this.length - offset);
    this.#bytes(0, this.length).set(part, Math.max(0, offset));
    this.#stored?.set(part, Math.max(0, offset));
  }

  #bytes(at: number, count: number): Uint8Array {
    return new Uint8Array(this.#module.memory.buffer, this.address + at, Math.min(count, this.length - at));
  }
}

function forEachRun(runs: ByteRun[], bytes: Uint8Array, use: (position: number, part: Uint8Array) => void): void {
  let offset = 0;
  for (const [position, length] of runs) use(position, bytes.subarray(offset, offset += length));
}

function versionOf(file: MappedFile): string {
  const { size, mtime } = file.fstat();
  return `${size} ${mtime}`;
}
