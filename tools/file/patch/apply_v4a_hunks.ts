import { splitLines, withoutEnd } from "../lines.ts";
import { reindenter } from "./indentation.ts";
import { findRuns, fitHunk, joinLines, looseMatches } from "./matching.ts";
import { MismatchError } from "./mismatch_error.ts";
import { type HunkLine, linesAfter, linesBefore, type V4aHunk } from "./operation.ts";

interface Placement {
  start: number;
  hunk: readonly HunkLine[];
}

/** Applies hunks that have no line numbers, each after the one before it if it fits there. */
export function applyV4aHunks(text: string, hunks: readonly V4aHunk[]): string {
  let lines = splitLines(text);
  let cursor = 0;

  for (const [index, given] of hunks.entries()) {
    if (given.lines.every((line) => line.wasEmpty)) continue;

    const { start, hunk } = place(given, lines, cursor, `Hunk ${index + 1}`);
    const fitted = fitHunk(hunk, lines, start);
    lines = lines.slice(0, start).concat(fitted, lines.slice(start + linesBefore(hunk).length));

    // The next hunk may share this one's closing context.
    const closingContext = hunk.length - 1 - hunk.findLastIndex(({ sign }) => sign !== " ");
    cursor = start + fitted.length - closingContext;
  }

  // V4A cannot express the final line end, so a file that had none gets none.
  const patched = joinLines(lines);
  return text === "" || text.endsWith("\n") ? patched : withoutEnd(patched);
}

function place(given: V4aHunk, lines: readonly string[], cursor: number, subject: string): Placement {
  const firstHinted = followHints(given.hints, lines, 0);
  const hinted = followHints(given.hints, lines, cursor) ?? firstHinted;

  // In OpenAI's dialect, an empty line is context that lacks its leading space. In Hermes' dialect, it is ignored.
  const withoutEmpty = given.lines.filter((line) => !line.wasEmpty);
  if (linesBefore(withoutEmpty).length === 0) {
    if (given.atEnd || given.hints.length === 0) return { start: lines.length, hunk: withoutEmpty };
    if (hinted === undefined) throw MismatchError.notFound(`The place of ${subject.toLowerCase()}`, [], given.hints);
    return { start: hinted + 1, hunk: withoutEmpty };
  }

  for (const find of [exactMatches, looseMatches]) {
    for (const hunk of [given.lines, withoutEmpty]) {
      const before = linesBefore(hunk);
      const reaches = (start: number, line = -1) => start + before.length > line;

      const all = find(lines, before).filter((start) => reaches(start, given.atEnd ? lines.length - 1 : firstHinted));
      const ahead = all.filter((start) => hinted === undefined ? start >= cursor : reaches(start, hinted));

      const starts = ahead.length > 0 ? ahead : all;
      const [start] = starts;
      if (start === undefined) continue;

      const hintDecides = hinted !== undefined && ahead.length > 0 && find === exactMatches;
      if (starts.length > 1 && !hintDecides) {
        throw MismatchError.ambiguous(
          subject,
          starts.length,
          starts,
          `Add context, or name a line above it after "@@".`,
        );
      }

      const reindent = reindenter({ subject, lines, start, expected: before }, linesAfter(hunk));
      if (reindent) return { start, hunk: hunk.map(({ sign, text }) => ({ sign, text: reindent(text) })) };
    }
  }

  const before = linesBefore(given.lines);
  const [above] = firstHinted === undefined || given.atEnd ? [] : looseMatches(lines, before);
  if (above === undefined || above + before.length > firstHinted!) throw MismatchError.notFound(subject, lines, before);
  throw new MismatchError(
    `${subject} fits only at line ${above + 1}, above the line that it names after "@@". Check both.`,
  );
}

function exactMatches(lines: readonly string[], expected: readonly string[]): number[] {
  return findRuns(lines.map(withoutEnd), expected.map(withoutEnd));
}

/** The line of the last hint. A line that is the hint is preferred to one that only holds it. */
function followHints(hints: readonly string[], lines: readonly string[], from: number): number | undefined {
  let found: number | undefined;

  for (const hint of hints) {
    const first = found === undefined ? from : found + 1;
    const whole = lines.findIndex((line, at) => at >= first && line.trim() === hint);
    found = whole === -1 ? lines.findIndex((line, at) => at >= first && line.includes(hint)) : whole;
    if (found === -1) return undefined;
  }
  return found;
}
