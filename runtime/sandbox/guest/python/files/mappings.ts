import type { LockType } from "../../../file_protocol.ts";
import { onInterpreterTick, type Pyodide } from "../pyodide.ts";
import type { FileClient } from "../../file_client.ts";
import { type MappedFile, Mapping, type MappingOptions } from "./mapping.ts";

/**
 * While a script computes, its changes are written every `MIN_TICKS` ticks, plus one for each `BYTES_PER_TICK` mapped.
 */
const MIN_TICKS = 1000;
const BYTES_PER_TICK = 512;

/**
 * The two copies of a WAL index's header, and the checkpoint's marks. Every commit changes them, so while they stay the
 * same, a reader has nothing to learn from the rest of the index.
 */
const WAL_HEADER_BYTES = 136;

/**
 * The script's memory mappings. WebAssembly cannot share memory with a file, so each mapping is a copy, and the words
 * that differ are exchanged with the file. That happens when the script uses the file, changes a lock, calls a tool or
 * sleeps, and periodically as it computes. SQLite's WAL index is exchanged only at SQLite's own locks and barriers.
 */
export class Mappings {
  readonly #pyodide: Pyodide;
  readonly #client: FileClient;
  #mappings: Mapping[] = [];
  #ticks = 0;
  /** The WAL index that was last loaded for a lock, and the count of operations just after that. */
  #loadedForLock?: { inode: string; count: number };

  constructor(pyodide: Pyodide, client: FileClient) {
    this.#pyodide = pyodide;
    this.#client = client;
  }

  /** Returns the address. */
  map(options: MappingOptions): number {
    const mapping = new Mapping(this.#pyodide._module, this.#client, options);

    mapping.file.retain();
    this.#setMappings([...this.#mappings, mapping]);
    return mapping.address;
  }

  /** Returns the file that is mapped there, if it is one of the host's. */
  fileAt(address: number): MappedFile | undefined {
    return this.#mappings.find((mapping) => mapping.address === address)?.file;
  }

  unmap(address: number): void {
    const mapping = this.#mappings.find((mapping) => mapping.address === address)!;

    try {
      this.#store(mapping);
    } finally {
      this.#setMappings(this.#mappings.filter((other) => other !== mapping));
      mapping.file.release();
    }
  }

  abandon(): void {
    this.#loadedForLock = undefined;
    this.#setMappings([]);
  }

  /** Writes what the script has stored in the mappings of one file. */
  store(inode: string): void {
    for (const mapping of this.#mappings) if (mapping.file.inode === inode) this.#store(mapping);
  }

  /**
   * Call this before the script has any visible effect. Printing is frequent, so it leaves large mappings to a tick.
   */
  storeAll({ onlySmall = false } = {}): void {
    for (const mapping of this.#mappings) {
      if (!mapping.isWalIndex && (mapping.isSmall || !onlySmall)) this.#store(mapping);
    }
  }

  /** Call this after the script has waited. */
  loadAll(): void {
    this.storeAll();
    for (const mapping of this.#mappings) if (!mapping.isWalIndex) mapping.load();
  }

  /** Changes a lock, and syncs mappings around the change. A script may guard a mapping with a lock on any file. */
  aroundLocking(inode: string, type: LockType, change: () => void): void {
    const header = this.#mappings.find((mapping) => isWalHeader(mapping) && mapping.file.inode === inode);

    this.storeAll();
    if (header) this.#storeWalIndex(header);
    change();
    if (type === "none") return;

    this.loadAll();
    if (!header) return;

    // A writer that died may have left entries which the header does not count. The next writer must see those too.
    if (type === "exclusive" || header.loadRange(0, WAL_HEADER_BYTES)) this.#loadWalIndex(inode);
    this.#loadedForLock = { inode, count: this.#client.count };
  }

  exchangeWalIndexes(): void {
    const justLoaded = this.#loadedForLock?.count === this.#client.count ? this.#loadedForLock.inode : undefined;
    this.#loadedForLock = undefined;

    for (const header of this.#mappings.filter(isWalHeader)) {
      // A connection that has changed the index holds its write lock, so no other program can have changed it.
      if (this.#storeWalIndex(header) || header.file.inode === justLoaded) continue;
      if (header.loadRange(0, WAL_HEADER_BYTES)) this.#loadWalIndex(header.file.inode);
    }
  }

  /** Copies a write to a file into that file's mappings. */
  noteWrite(inode: string, position: number, bytes: Uint8Array): void {
    for (const mapping of this.#mappings) if (mapping.file.inode === inode) mapping.put(position, bytes);
  }

  #store(mapping: Mapping): void {
    mapping.store((position, bytes) => this.noteWrite(mapping.file.inode, position, bytes));
  }

  /** Returns whether there was a change to write. */
  #storeWalIndex(header: Mapping): boolean {
    const isChanged = header.isChanged(WAL_HEADER_BYTES);
    if (isChanged) this.store(header.file.inode);
    return isChanged;
  }

  #loadWalIndex(inode: string): void {
    this.store(inode);
    for (const mapping of this.#mappings) if (mapping.file.inode === inode) mapping.load();
  }

  /** Ticks count the interpreter's own steps, so a replay stores at the same moments. */
  #setMappings(mappings: Mapping[]): void {
    const writable = mappings.filter(({ writesToFile, isWalIndex }) => writesToFile && !isWalIndex);
    const interval = writable.reduce((ticks, { length }) => ticks + length / BYTES_PER_TICK, MIN_TICKS);

    const onTick = () => {
      if (++this.#ticks < interval) return;
      this.#ticks = 0;
      this.storeAll();
    };
    this.#mappings = mappings;
    this.#ticks = 0;
    onInterpreterTick(this.#pyodide, writable.length > 0 ? onTick : undefined);
  }
}

function isWalHeader({ isWalIndex, position }: Mapping): boolean {
  return isWalIndex && position === 0;
}
