/** A half-open range of addresses. */
export type Region = readonly [start: number, end: number];

/** Says which pages of the memory may have been written to. */
export interface PageMap {
  pageBytes: number;
  isWritten(page: number): boolean;
}

/**
 * A copy of a clean interpreter's memory. Writing it back undoes a run, at a hundredth of the cost of a new
 * interpreter. Regions that are constant, or unused between runs, are left out.
 */
export class HeapImage {
  readonly #memory: WebAssembly.Memory;
  readonly #parts: { start: number; bytes: Uint8Array }[];

  constructor(memory: WebAssembly.Memory, regions: readonly Region[]) {
    this.#memory = memory;
    this.#parts = regions.map(([start, end]) => ({ start, bytes: new Uint8Array(memory.buffer).slice(start, end) }));
  }

  restore(): void {
    const heap = new Uint8Array(this.#memory.buffer);
    for (const { start, bytes } of this.#parts) heap.set(bytes, start);
  }

  /** This leaves the other pages shared with a template, and the interpreter in the processor's cache. */
  restoreWritten({ pageBytes, isWritten }: PageMap): void {
    const heap = new Uint8Array(this.#memory.buffer);

    for (const { start, bytes } of this.#parts) {
      for (let page = Math.floor(start / pageBytes); page * pageBytes < start + bytes.length; page++) {
        if (!isWritten(page)) continue;

        const from = Math.max(page * pageBytes - start, 0);
        while (isWritten(page + 1) && page * pageBytes < start + bytes.length) page++;
        heap.set(bytes.subarray(from, (page + 1) * pageBytes - start), start + from);
      }
    }
  }
}
