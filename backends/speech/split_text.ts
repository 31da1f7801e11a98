import type { TextLimit } from "./speaker.ts";

/** A line end inside a paragraph, which may only be where the text was wrapped. */
const WRAP = /(?<!\n\r?)\r?\n(?!\r?\n)/g;

/** Ways to cut text, best first. Each keeps every character, and the next is for a piece that is still too long. */
const CUTS: readonly ((text: string) => string[])[] = [
  (text) => segments(text, "sentence", text.replace(WRAP, (end) => " ".repeat(end.length))),
  (text) => text.split(/(?<=\n|[,;:.] |[，；：、])/),
  (text) => text.split(/(?<= )/),
  (text) => segments(text, "word"),
  (text) => segments(text, "grapheme"),
  (text) => Array.from(text),
];

/** Cuts text into few parts that each keep within all the limits, at sentence ends wherever it can. */
export function splitText(text: string, limits: readonly TextLimit[]): string[] {
  const parts: string[] = [];
  let part = "";
  let room = limits.map(({ max }) => max);

  for (const piece of pieces(text, limits, 0)) {
    if (limits.some(({ sizeOf }, at) => sizeOf(piece.trimEnd()) > room[at]!)) {
      parts.push(part);
      part = "";
      room = limits.map(({ max }) => max);
    }
    part += piece;
    room = limits.map(({ sizeOf }, at) => room[at]! - sizeOf(piece));
  }

  // Providers fail on a part with nothing to say, such as a closing quotation mark that did not fit.
  const trimmed = [...parts, part].map((part) => part.trim()).filter(Boolean);
  const spoken = trimmed.filter((part) => /[\p{L}\p{N}\p{S}]/u.test(part));
  return spoken.length > 0 ? spoken : trimmed.slice(0, 1);
}

function pieces(text: string, limits: readonly TextLimit[], level: number): string[] {
  const cut = CUTS[level];
  if (!cut || limits.every(({ max, sizeOf }) => sizeOf(text.trimEnd()) <= max)) return [text];

  return cut(text).flatMap((piece) => pieces(piece, limits, level + 1));
}

/** Cuts `text` where the boundaries are in `model`, which is as long. */
function segments(text: string, granularity: Intl.SegmenterOptions["granularity"], model = text): string[] {
  const found = new Intl.Segmenter("en", { granularity }).segment(model);
  return Array.from(found, ({ index, segment }) => text.slice(index, index + segment.length));
}
