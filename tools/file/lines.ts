/** Whether lines end in a bare carriage return, as on the classic Mac OS. In other text, that character is data. */
export function endsLinesWithCr(text: string): boolean {
  return !text.includes("\n") && text.includes("\r");
}

/** Split into lines, a text with more than this would take gigabytes of the host's memory. */
export const MAX_SPLIT_LINES = 2_000_000;

export function hasTooManyLines(text: string): boolean {
  const lineEnd = endsLinesWithCr(text) ? "\r" : "\n";

  let count = 0;
  for (let at = text.indexOf(lineEnd); at !== -1; at = text.indexOf(lineEnd, at + 1)) {
    if (++count > MAX_SPLIT_LINES) return true;
  }
  return false;
}

/** Each line keeps its end, so joining them gives the text back. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function endOf(line: string): string {
  if (line.endsWith("\r\n")) return "\r\n";
  return line.endsWith("\n") ? "\n" : "";
}

export function withoutEnd(line: string): string {
  return line.slice(0, line.length - endOf(line).length);
}

/** A line as it is compared when the amount of white space is ignored. */
export function squeeze(line: string): string {
  return line.trim().replace(/\s+/g, " ");
}

export function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** Takes a text piece by piece, counts its lines, and keeps those from `first` to `last`. */
export class LineWindow {
  readonly #first: number;
  readonly #last: number;
  readonly #numbered: boolean;
  #lineEnd?: string;
  #insideLine = false;

  content = "";
  totalLines = 0;

  constructor({ first, last, numbered }: { first: number; last: number; numbered: boolean }) {
    this.#first = first;
    this.#last = last;
    this.#numbered = numbered;
  }

  add(text: string): void {
    this.#lineEnd ??= endsLinesWithCr(text) ? "\r" : "\n";
    const numberedLines: string[] = [];
    let keptFrom: number | undefined;
    let keptTo = 0;

    for (let start = 0; start < text.length;) {
      const continues = this.#insideLine;
      if (!continues) this.totalLines++;

      const lineEnd = text.indexOf(this.#lineEnd, start);
      this.#insideLine = lineEnd === -1;
      const end = this.#insideLine ? text.length : lineEnd + 1;

      if (this.totalLines >= this.#first && this.totalLines <= this.#last) {
        keptFrom ??= start;
        keptTo = end;
        if (this.#numbered) numberedLines.push((continues ? "" : `${this.totalLines}|`) + text.slice(start, end));
      }
      start = end;
    }

    this.content += this.#numbered ? numberedLines.join("") : text.slice(keptFrom, keptTo);
  }
}
