/** Where to split, best first: at the end of a paragraph, a line, or a CJK sentence or a word. */
const BREAKS = [/\n\r?\n/g, /\n/g, /[。！？]|[ \t]/g];

const isBlank = (text: string) => text.trim() === "";

/**
 * Splits text into parts no larger than `limit`. `sizeOf` must never return less than the number of code points. The
 * parts add up to the text, except that blank parts are dropped, because platforms reject them.
 */
export function splitMessage(text: string, limit: number, sizeOf = (text: string) => text.length): string[] {
  const parts: string[] = [];

  for (let rest = text; rest;) {
    const end = cutIn(rest, longestFit(rest, limit, sizeOf));
    parts.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return parts.filter((part) => !isBlank(part));
}

/** The length, in UTF-16 units, of the longest prefix that fits. It has whole code points, and at least one. */
function longestFit(text: string, limit: number, sizeOf: (text: string) => number): number {
  const points = Array.from(text.slice(0, 2 * limit + 2));
  const start = (count: number) => points.slice(0, count).join("");
  let [fits, tooMany] = [1, Math.min(points.length, limit) + 1];

  while (tooMany - fits > 1) {
    const middle = (fits + tooMany) >> 1;
    if (sizeOf(start(middle)) <= limit) fits = middle;
    else tooMany = middle;
  }
  return start(fits).length;
}

/** The best place to cut, at or before `fit`. */
function cutIn(text: string, fit: number): number {
  if (fit === text.length) return fit;

  // Each side of the cut should keep a visible character.
  const first = text.search(/\S/);
  const last = text.trimEnd().length - 1;
  const latest = first < last ? Math.min(fit, last) : fit;

  const graphemes = new Intl.Segmenter().segment(text.slice(0, latest + 2));
  const graphemeStart = (at: number) => graphemes.containing(at)!.index;

  // An early break would make many short messages, so a worse break further on is preferred.
  for (const earliest of [Math.max(first, latest / 3), first]) {
    for (const pattern of BREAKS) {
      const end = Array.from(text.slice(0, latest).matchAll(pattern), (found) => found.index + found[0].length).at(-1);
      if (end !== undefined && graphemeStart(end) > earliest) return graphemeStart(end);
    }
  }
  return graphemeStart(latest) || fit;
}
