/** The ends of paragraphs, lines, sentences without spaces, and words. Best first. */
const BREAKS = [/\n\r?\n/g, /\n/g, /[。！？]|[ \t]/g];

const isBlank = (text: string) => text.trim() === "";

/**
 * Cuts text into parts of at most `limit`, as `sizeOf` counts, which must never be less than the length in code points.
 * Joined, the parts are the text, but for white space that would make a part by itself: platforms refuse those.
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

/** In UTF-16 units: whole code points, and at least one. */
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

  // Each side of the cut should keep something that shows.
  const first = text.search(/\S/);
  const last = text.trimEnd().length - 1;
  const latest = first < last ? Math.min(fit, last) : fit;

  const graphemes = new Intl.Segmenter().segment(text.slice(0, latest + 2));
  const graphemeStart = (at: number) => graphemes.containing(at)!.index;

  // A break early in the part would make many short messages, so a lesser one further on comes first.
  for (const earliest of [Math.max(first, latest / 3), first]) {
    for (const pattern of BREAKS) {
      const end = Array.from(text.slice(0, latest).matchAll(pattern), (found) => found.index + found[0].length).at(-1);
      if (end !== undefined && graphemeStart(end) > earliest) return graphemeStart(end);
    }
  }
  return graphemeStart(latest) || fit;
}
