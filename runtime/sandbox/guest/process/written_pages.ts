import type { PageMap } from "../heap_image.ts";
import { cString, type Libc, OpenMode } from "./libc.ts";

const PR_SET_MEMORY_MERGE = 67;

/** The upper half of an entry of `/proc/self/pagemap`. */
const [PRESENT, EXCLUSIVE] = [1 << 31, 1 << 24];
const ENTRY_BYTES = 8;

/**
 * Finds the pages of an interpreter's memory that a forked process may have written to. A page that it still shares with
 * its template cannot be one. Create this in the template, while that has the `ffi` permission.
 */
export class WrittenPages {
  readonly #pageBytes: number;
  readonly #libc: Libc;
  readonly #memory: WebAssembly.Memory;
  readonly #entries: Int32Array<ArrayBuffer>;
  readonly #length: bigint;
  readonly #offset: bigint;
  #fd = -1;

  constructor(libc: Libc, memory: WebAssembly.Memory) {
    this.#pageBytes = libc.call.getpagesize();
    this.#libc = libc;
    this.#memory = memory;

    const pages = memory.buffer.byteLength / this.#pageBytes;
    const address = Deno.UnsafePointer.value(Deno.UnsafePointer.of(memory.buffer as ArrayBuffer));
    this.#entries = new Int32Array(2 * pages);
    this.#length = BigInt(pages * ENTRY_BYTES);
    this.#offset = address / BigInt(this.#pageBytes) * BigInt(ENTRY_BYTES);

    // Otherwise the kernel may share a written page with any process that has an equal one.
    libc.call.prctl(PR_SET_MEMORY_MERGE, 0n, 0n, 0n, 0n);
  }

  /** Call this in the child, before it is confined. It writes to the first page, so that `read` can test itself. */
  open(): void {
    this.#fd = this.#libc.call.open(cString("/proc/self/pagemap"), OpenMode.read);
    Atomics.add(new Int32Array(this.#memory.buffer), 0, 0);
  }

  /** Call this before a script that will not be undone. */
  close(): void {
    if (this.#fd >= 0) this.#libc.call.close(this.#fd);
    this.#fd = -1;
  }

  /** Returns `undefined` if the written pages are not known. */
  read(): PageMap | undefined {
    if (this.#fd < 0) return undefined;

    // A script cannot change any of these arguments.
    const entries = this.#entries;
    if (this.#libc.call.pread(this.#fd, entries, this.#length, this.#offset) !== this.#length) return undefined;

    // Otherwise the kernel does not report such pages, or the memory has moved.
    return entries[1]! & EXCLUSIVE ? { pageBytes: this.#pageBytes, isWritten: this.#isWritten } : undefined;
  }

  readonly #isWritten = (page: number): boolean => (this.#entries[2 * page + 1]! & (PRESENT | EXCLUSIVE)) !== PRESENT;
}
