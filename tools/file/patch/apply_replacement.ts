import { ToolError } from "../../../runtime/lib/errors.ts";
import { endOf, splitLines, withLf, withoutEnd } from "../lines.ts";
import { MAX_CONTENT_BYTES } from "../result_size.ts";
import { indentOf, isBlank, type Match, reindenter, uncertainIndentation } from "./indentation.ts";
import { findRuns, looseMatches } from "./matching.ts";
import { MismatchError } from "./mismatch_error.ts";
import type { Replacement } from "./operation.ts";

const MAX_OCCURRENCES = 1_000_000;

interface Span {
  start: number;
  end: number;
}

/** Replaces text: as it is given; else with other line ends; else, in one place only, with other white space. */
export function applyReplacement(text: string, { old, replacement, all }: Replacement): string {
  const spans = findSpans(text, old, all);
  if (spans.length === 0) return replaceLoosely(text, old, replacement);

  if (spans.length > 1 && !all) {
    const lines = spans.slice(0, 5).map(({ start }) => text.slice(0, start).split("\n").length - 1);
    throw MismatchError.ambiguous("old_string", spans.length, lines, "Add the text around it, or set replace_all.");
  }
  if (spans.length * (replacement.length - old.length) > MAX_CONTENT_BYTES) {
    throw new ToolError("limit_exceeded", "The replacements would make the file too large. Use the terminal for it.");
  }

  const convertsLineEnds = withLf(old) === withLf(replacement);
  const endAt = lineEndFinder(text);
  let result = "";
  let next = 0;

  for (const { start, end } of spans) {
    if (start < next) continue;

    const fitted = convertsLineEnds ? replacement : fitLineEnds(replacement, text.slice(start, end), endAt(start));
    result += text.slice(next, start) + fitted;
    next = end;
  }
  return result + text.slice(next);
}

function findSpans(text: string, old: string, all: boolean): Span[] {
  if (old.includes("\r")) {
    const exact = occurrences(text, old).map((start) => ({ start, end: start + old.length }));
    if (exact.length > 0) return exact;
  }

  const wanted = withLf(old);
  const [mapStart, mapEnd] = [offsetsWithCrlf(text), offsetsWithCrlf(text)];
  const spans = occurrences(withLf(text), wanted).map((at) => ({
    start: mapStart(at),
    end: mapEnd(at + wanted.length),
  }));

  const exact = spans.filter(({ start, end }) => end - start === old.length && text.startsWith(old, start));
  return exact.length === 1 && !all ? exact : spans;
}

function occurrences(text: string, old: string): number[] {
  const starts = findRuns(text, old, MAX_OCCURRENCES + 1);
  if (starts.length <= MAX_OCCURRENCES) return starts;

  const problem = `old_string occurs over ${MAX_OCCURRENCES} times.`;
  throw new ToolError("limit_exceeded", `${problem} Give more of the text around it, or use the terminal.`);
}

/** Gives a function that turns ascending offsets in `withLf(text)` into offsets in `text`. */
function offsetsWithCrlf(text: string): (offset: number) => number {
  let passed = 0;
  let next = text.indexOf("\r\n");

  return (offset) => {
    for (; next !== -1 && next < offset + passed; passed++) next = text.indexOf("\r\n", next + 2);
    return offset + passed;
  };
}

/** Gives a function from ascending offsets to the end of the line that each is on, or of the last line with one. */
function lineEndFinder(text: string): (offset: number) => string {
  const last = text.lastIndexOf("\n");
  let feed = text.indexOf("\n");

  return (offset) => {
    if (feed === -1) return "";
    if (feed < offset) feed = offset > last ? last : text.indexOf("\n", offset);
    return text[feed - 1] === "\r" ? "\r\n" : "\n";
  };
}

/** A line that stays keeps its end; another takes that of the line in its position, or else `nearby`. */
function fitLineEnds(replacement: string, replaced: string, nearby: string): string {
  if (!replacement.includes("\n")) return replacement;

  const oldLines = splitLines(replaced);
  const unclaimed = Map.groupBy(oldLines.toReversed(), withoutEnd);

  return splitLines(replacement).map((line, at) => {
    if (endOf(line) === "") return line;

    const model = unclaimed.get(withoutEnd(line))?.pop() ?? oldLines[at] ?? "";
    return withoutEnd(line) + (endOf(model) || nearby || endOf(line));
  }).join("");
}

function replaceLoosely(text: string, old: string, replacement: string): string {
  const lines = splitLines(text);
  const expected = splitLines(old);
  const starts = old.trim() === "" ? [] : looseMatches(lines, expected);
  if (starts.length > 1) {
    throw MismatchError.ambiguous(
      "Only with other white space, old_string",
      starts.length,
      starts,
      "Copy the text exactly.",
    );
  }

  const [first] = starts;
  const indented = first === undefined
    ? undefined
    : fitIndentation({ subject: "old_string", lines, start: first, expected }, splitLines(replacement));
  if (first === undefined || indented === undefined) throw MismatchError.notFound("old_string", lines, expected);

  const start = lines.slice(0, first).join("").length;
  const found = lines.slice(first, first + expected.length).join("");
  const replaced = old.endsWith("\n") ? found : withoutEnd(found);
  const fitted = fitLineEnds(indented, replaced, lineEndFinder(text)(start));
  return text.slice(0, start) + fitted + text.slice(start + replaced.length);
}

/**
 * `old_string` often starts after its first line's indentation, while its other lines have theirs. The replacement
 * then goes in as it would after an exact match. With only one line, that cannot be told from text that is shifted.
 */
function fitIndentation(match: Match, newLines: readonly string[]): string | undefined {
  const { lines, start, expected: [first = "", ...others] } = match;
  const [given, actual] = [indentOf(first), indentOf(lines[start] ?? "")];
  const startsInside = !isBlank(first) && actual !== given && actual.endsWith(given);
  const isInPlace = (line: string, at: number) => isBlank(line) || indentOf(line) === indentOf(lines[start + at + 1]!);

  if (startsInside && others.every(isInPlace)) {
    const further = newLines.slice(1).find((line) => !isBlank(line));
    if (further !== undefined && others.every(isBlank)) throw uncertainIndentation(match, further);

    const skipped = isBlank(newLines[0] ?? "") ? "" : actual.slice(0, actual.length - given.length);
    return skipped + newLines.join("");
  }

  const reindent = reindenter(match, newLines);
  return reindent && newLines.map(reindent).join("");
}
