const PAGE_BYTES = 65_536;

/** Emscripten grows memory by at least a twentieth, whatever was asked for. */
const GROWTH_STEP = 1.05;

/** Makes an allocation past the run's limit fail inside the interpreter, before the host has to kill the process. */
export class MemoryCap {
  /** Whether the run's latest attempt to grow was refused. */
  reached = false;
  readonly #cleanBytes: number;
  #maxBytes = Infinity;

  constructor(memory: WebAssembly.Memory) {
    this.#cleanBytes = memory.buffer.byteLength;

    const grow = memory.grow.bind(memory);
    memory.grow = (pages) => {
      const size = memory.buffer.byteLength;
      const wanted = size + Math.trunc(pages) * PAGE_BYTES;

      // The smallest step may cross the limit, or the last twentieth below it would be out of reach.
      const isLastStep = size < this.#maxBytes && wanted <= size * GROWTH_STEP + PAGE_BYTES;
      this.reached = wanted > this.#maxBytes && !isLastStep;
      if (this.reached) throw new RangeError("The memory limit was reached.");
      return grow(pages);
    };
  }

  allow(bytes: number): void {
    this.#maxBytes = this.#cleanBytes + bytes;
    this.reached = false;
  }
}
