import { endsLinesWithCr } from "./lines.ts";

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
