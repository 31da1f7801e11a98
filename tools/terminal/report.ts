import { MIB } from "../../runtime/lib/limits.ts";

/** The reports that report.sh sends: the base environment, the final state, or that the folder could not be entered. */
export const REPORT_KINDS = { base: "B", final: "F", noFolder: "N" } as const;

const MAX_REPORT_BYTES = 4 * MIB;
const MAX_FRAME_BYTES = 512;
const FRAME_START = 0x1e;
const NEWLINE = 0x0a;

const decoder = new TextDecoder();

/** Extracts report.sh's frames from a stream, and passes everything else on unchanged. */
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

  /** The offset of the next frame, or of a partial frame prefix at the end. Returns the length if there is neither. */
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

/** A shell's folder and exported variables, as it reported them. */
export interface Report {
  /** Absent if the shell could not tell. */
  cwd: string | undefined;
  exported: ReadonlyMap<string, string>;
}

/** A value as bash prints it: `"…"`, `$'…'`, or `'…'` with `\'` for each quote. */
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|\$'(?:[^'\\]|\\.)*'|(?:'[^']*'|\\')+`;

/** One exported variable. The value is absent if it is unset, and in brackets if it is an array. */
const DECLARATION = new RegExp(
  String.raw`^(?:declare -\w*x\w*|export(?: -\w+)?) (\w+)(?:=(?:(${QUOTED})|[^\n]*))?$`,
  "gms",
);

/** Variables that bash keeps for itself, and those of report.sh. */
const NOT_CARRIED = /^(_|PWD|SHLVL|SHELLOPTS|BASHOPTS|__talaria_\w*)$/;

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", E: "\x1b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Reads what `__talaria_describe` in report.sh sent. */
export function parseReport(word: string, mark: string): Report {
  // Until the last step each character stands for one byte, as it does to bash.
  const text = unquote(word);
  const split = text.lastIndexOf(mark);

  const exported = new Map<string, string>();
  for (const [, name = "", value] of text.slice(0, split).matchAll(DECLARATION)) {
    if (value && !NOT_CARRIED.test(name)) exported.set(name, fromUtf8(unquote(value)));
  }

  const cwd = fromUtf8(text.slice(split + mark.length, -"\n.".length));
  return { cwd: cwd.startsWith("/") ? cwd : undefined, exported };
}

function unquote(word: string): string {
  if (word.startsWith('"')) return word.slice(1, -1).replace(/\\(["$`\\\n])/g, "$1");
  if (!word.startsWith("$")) return word.replace(/'([^']*)'|\\(')/g, "$1$2");

  return word.slice(2, -1).replace(/\\(?:([0-7]{3})|(.))/gs, (_escape, octal: string | undefined, letter: string) => {
    return octal ? String.fromCharCode(parseInt(octal, 8)) : ESCAPES[letter] ?? letter;
  });
}

function fromUtf8(bytes: string): string {
  if (!/[\x80-\xff]/.test(bytes)) return bytes;
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
}
