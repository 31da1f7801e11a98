import { firstWordEnd, lastWordStart } from "../../../runtime/lib/text.ts";
import { squeeze, withoutEnd } from "../lines.ts";

const ADVICE = "Read the file again, and copy its text exactly.";
const MAX_QUOTED_CHARS = 200;

/** A line is compared by this many short pieces. An edit distance to every line of a large file would take minutes. */
const MAX_PIECES = 24;
const PIECE_CHARS = 3;

/** An edit does not fit the text that it was given. Whoever knows the file's name turns this into a `ToolError`. */
export class MismatchError extends Error {
  override name = "MismatchError";

  /** Finds the place that is most like `expected`, and reports the line and the character that differ there. */
  static notFound(subject: string, lines: readonly string[], expected: readonly string[]): MismatchError {
    const wanted = expected.map(withoutEnd);
    const start = nearestStart(lines, wanted);
    if (start === undefined) {
      const first = wanted.find((line) => line.trim() !== "") ?? "";
      return new MismatchError(`${subject} was not found: no line is ${quote(first)}, or is like it. ${ADVICE}`);
    }

    const found = lines.slice(start, start + wanted.length).map(withoutEnd);
    const at = differingLine(found, wanted);
    if (at === undefined) {
      return new MismatchError(`${subject} is already applied, overlaps another, or needs more context. ${ADVICE}`);
    }
    const difference = describeDifference(found[at], wanted[at]!, at === 0);
    return new MismatchError(`${subject} was not found: line ${start + at + 1} is ${difference} ${ADVICE}`);
  }

  static ambiguous(subject: string, count: number, lineIndexes: readonly number[], advice: string): MismatchError {
    const shown = lineIndexes.slice(0, 5).map((index) => index + 1);
    const lines = shown.join(", ") + (count > shown.length ? " and more" : "");
    return new MismatchError(`${subject} matches ${count} places (lines ${lines}). ${advice}`);
  }
}

/** Each line of the file scores for the start that it implies, by how much of a wanted line it has. */
function nearestStart(lines: readonly string[], wanted: readonly string[]): number | undefined {
  const [file, texts] = [lines.map(squeeze), wanted.map(squeeze)];
  const offsets = new Map(texts.map((text, at) => [text, at] as const).reverse());
  const absent = new Set(offsets.keys());
  const scores = new Float64Array(file.length);
  const add = (start: number, score: number) => start >= 0 && (scores[start]! += score);

  for (const [at, line] of file.entries()) {
    if (!offsets.has(line)) continue;
    add(at - offsets.get(line)!, line.length);
    absent.delete(line);
  }

  const longest = absent.values().reduce((a, b) => b.length > a.length ? b : a, "");
  if (longest !== "") {
    const likeness = likenessTo(longest);
    for (const [at, line] of file.entries()) add(at - offsets.get(longest)!, longest.length * likeness(line));
  }

  const best = scores.reduce((best, score, at) => score > scores[best]! ? at : best, 0);
  return scores[best] ? best : undefined;
}

/** Gives a function that rates a line from 0 to 1. Of lines that share as much, the closer in length rates higher. */
function likenessTo(text: string): (line: string) => number {
  const size = Math.min(PIECE_CHARS, Math.ceil(text.length / 2));
  const starts = text.length - size + 1;
  const count = Math.min(MAX_PIECES, starts);
  const pieces = Array.from({ length: count }, (_, n) => text.slice(Math.floor(n * starts / count)).slice(0, size));

  return (line) => {
    const shared = pieces.reduce((sum, piece) => sum + Number(line.includes(piece)), 0);
    return shared && (shared - 0.5 + 0.5 / (1 + Math.abs(line.length - text.length))) / count;
  };
}

/** Prefers a line that no match would forgive: the first may be a line's end, and the last a line's start. */
function differingLine(found: readonly string[], wanted: readonly string[]): number | undefined {
  const differing = Array.from(wanted.keys()).filter((at) => found[at] !== wanted[at]);
  const isPart = (at: number) =>
    (at === 0 && found[at]?.endsWith(wanted[at]!)) || (at === wanted.length - 1 && found[at]?.startsWith(wanted[at]!));

  const whole = differing.filter((at) => !isPart(at));
  return whole.find((at) => squeeze(found[at] ?? "\0") !== squeeze(wanted[at]!)) ?? whole[0] ?? differing[0];
}

function describeDifference(line: string | undefined, wanted: string, mayStartInside: boolean): string {
  if (line === undefined) return `past the end of the file, not ${quote(wanted)}.`;

  // Where more than white space differs, the indentation is not what kept the line from matching.
  const skipsIndent = squeeze(line) !== squeeze(wanted);
  const indent = (text: string) => skipsIndent ? text.length - text.trimStart().length : 0;
  const text = wanted.slice(indent(wanted));
  const from = mayStartInside && skipsIndent ? startOfPart(line, text) ?? indent(line) : indent(line);

  let same = 0;
  while (same < text.length && line[from + same] === text[same]) same++;
  if (same > 0 && text.codePointAt(same - 1)! > 0xffff) same--;

  const column = Array.from(line.slice(0, from + same)).length + 1;
  return `${quote(line, from + same)}, not ${quote(wanted, indent(wanted) + same)}. ` +
    `At column ${column}, the file has ${character(line, from + same)} where you have ${character(text, same)}.`;
}

/** Where the longest start of `text` occurs in `line`, unless that is too short to tell. */
function startOfPart(line: string, text: string): number | undefined {
  let start: number | undefined;

  for (let length = 2; length <= Math.min(text.length, MAX_QUOTED_CHARS); length++) {
    const at = line.indexOf(text.slice(0, length), start);
    if (at === -1) break;
    start = at;
  }
  return start;
}

/** With its code point, because the two may look alike. */
function character(text: string, at: number): string {
  const code = text.codePointAt(at);
  if (code === undefined) return "the end of the line";
  return `${JSON.stringify(String.fromCodePoint(code))} (U+${code.toString(16).toUpperCase().padStart(4, "0")})`;
}

/** Of a long line, the words around `focus`. A cut inside a word could split a secret, which masking would miss. */
function quote(line: string, focus = 0): string {
  if (line.length <= MAX_QUOTED_CHARS) return JSON.stringify(line);

  const from = Math.max(0, focus - MAX_QUOTED_CHARS / 2);
  const start = from === 0 ? 0 : lastWordStart(line.slice(0, from));
  const end = from + MAX_QUOTED_CHARS + firstWordEnd(`${line.slice(from + MAX_QUOTED_CHARS)} `);
  return JSON.stringify(`${start > 0 ? "…" : ""}${line.slice(start, end)}${end < line.length ? "…" : ""}`);
}
