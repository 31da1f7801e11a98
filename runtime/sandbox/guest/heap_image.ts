/** A half-open range of addresses. */
export type Region = readonly [start: number, end: number];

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
}
