/** The limits that a script can reach inside its interpreter: the engines' own, and the cap on memory. */

/** In JavaScript's error text the exception comes first. In Python's it comes last, after any chained exceptions. */
const javaScript = (headline: string) => new RegExp(`^(?:${headline})`);
const python = (headline: string) => new RegExp(`(?:^|\\n)(?:${headline}).*$`);

export const STACK_LIMIT = "The interpreter's stack is full. Use a loop, or data that is nested less deeply.";

const LIMITS: [error: RegExp, message: string][] = [
  [
    javaScript(
      "RangeError: Maximum call stack|(Internal|Syntax)Error: stack overflow|SyntaxError: Not enough stack space",
    ),
    STACK_LIMIT,
  ],
  [
    javaScript("InternalError: string too long|RangeError: invalid string length"),
    "A string can have at most 2^30 - 1 characters. Work on the text in parts.",
  ],
  [
    javaScript("RangeError: invalid array buffer length"),
    "A buffer must be smaller than 2 GiB. Work on the data in parts.",
  ],
  [
    javaScript("RangeError: too many arguments"),
    "A call can have at most 65,534 arguments. Use a loop or reduce, and do not spread a large array.",
  ],
  [
    javaScript("RangeError: BigInt is too large"),
    "A BigInt can have at most about a million bits. Use Python for larger numbers.",
  ],
  [
    javaScript("InternalError: too many (local|closure) variables"),
    "A function or script can have at most 65,534 variables. Keep the values in an array or an object.",
  ],
  [
    python("RuntimeError: can't start new thread"),
    "A script can have at most 10,000 threads at once. Use a ThreadPoolExecutor, or asyncio.",
  ],
  [
    python(String.raw`OSError: \[Errno \d+\] Too many open files`),
    "A script can have about 4,000 files open at once. Close each when you are done with it, as `with` does.",
  ],
  [
    python("OverflowError: (cannot fit 'int' into an index-sized integer|repeated (string is|bytes are) too long)"),
    "The interpreter is 32-bit, so a length can be at most 2**31 - 1. Work in parts, or use the native engine.",
  ],
];

/** If an uncaught error was caused by an engine limit, returns a message that names the limit and the remedy. */
export function limitMessageFor(error: string): string | undefined {
  return LIMITS.find(([pattern]) => pattern.test(error))?.[1];
}

const PAGE_BYTES = 65_536;

/** Emscripten grows memory by at least a twentieth, whatever was asked for. */
const GROWTH_STEP = 1.05;

/** Makes an allocation past the run's limit fail inside the interpreter, before the host has to kill the process. */
export class MemoryCap {
  /** Whether the run's latest attempt to grow was refused. */
  reached = false;
  readonly #memory: WebAssembly.Memory;
  readonly #cleanBytes: number;
  #maxBytes = Infinity;

  constructor(memory: WebAssembly.Memory) {
    this.#memory = memory;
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

  /** How much larger the memory is than it was at first. */
  get growth(): number {
    return this.#memory.buffer.byteLength - this.#cleanBytes;
  }

  allow(bytes: number): void {
    this.#maxBytes = this.#cleanBytes + bytes;
    this.reached = false;
  }
}
