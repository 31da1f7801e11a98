import { MIB } from "../../runtime/lib/limits.ts";

/** What report.sh sends: the base environment, the final state, and that no starting folder could be entered. */
export const REPORT_KINDS = { base: "B", final: "F", noFolder: "N" } as const;

const MAX_REPORT_BYTES = 4 * MIB;
const MAX_FRAME_BYTES = 512;
const FRAME_START = 0x1e;
const NEWLINE = 0x0a;

const decoder = new TextDecoder();

/** Takes the frames that report.sh writes out of a stream, and passes on all else untouched. */
export class ReportFilter {
  /** The reports that arrived whole, by kind, each as one quoted shell word. */
  readonly reports: Map<string, string> = new Map();

  readonly #opening: Uint8Array;
  readonly #pass: (bytes: Uint8Array) => void;
  #held = new Uint8Array(0);
  #report = "";

  constructor(mark: string, pass: (bytes: Uint8Array) => void) {
    this.#opening = new TextEncoder().encode(String.fromCharCode(FRAME_START) + mark);
    this.#pass = pass;
  }

  write(chunk: Uint8Array): void {
    const bytes = this.#held.length > 0 ? concat(this.#held, chunk) : chunk;
    let from = 0;
    let start = this.#findFrame(bytes, from);

    while (start < bytes.length) {
      const end = bytes.indexOf(NEWLINE, start);
      if (end === -1) break;

      this.#pass(bytes.subarray(from, start));
      this.#receive(decoder.decode(bytes.subarray(start + this.#opening.length, end)));
      from = end + 1;
      start = this.#findFrame(bytes, from);
    }

    if (bytes.length - start > MAX_FRAME_BYTES) start = bytes.length;
    this.#pass(bytes.subarray(from, start));
    this.#held = bytes.slice(start);
  }

  /** Passes on last bytes that were held back because a frame might have begun with them. */
  end(): void {
    if (this.#held.length < this.#opening.length) this.#pass(this.#held);
    this.#held = new Uint8Array(0);
  }

  /** Where a frame opens, or may once more has arrived. Failing that, the end. */
  #findFrame(bytes: Uint8Array, from: number): number {
    for (let at = bytes.indexOf(FRAME_START, from); at !== -1; at = bytes.indexOf(FRAME_START, at + 1)) {
      const opens = this.#opening.every((byte, offset) => (bytes[at + offset] ?? byte) === byte);
      if (opens) return at;
    }
    return bytes.length;
  }

  #receive(frame: string): void {
    const fits = this.#report.length <= MAX_REPORT_BYTES;

    if (frame.length > 1) {
      if (fits) this.#report += frame.slice(1);
      return;
    }

    if (fits) this.reports.set(frame, this.#report);
    this.#report = "";
  }
}

function concat(first: Uint8Array, second: Uint8Array): Uint8Array {
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}
