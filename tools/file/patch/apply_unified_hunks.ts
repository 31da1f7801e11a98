import { splitLines, withoutEnd } from "../lines.ts";
import { findRuns, fitHunk, joinLines } from "./matching.ts";
import { MismatchError } from "./mismatch_error.ts";
import { linesAfter, linesBefore, type UnifiedHunk } from "./operation.ts";

interface Placement {
  start: number;
  end: number;
  lines: string[];
}

/** A hunk's two sides, and the file, in the form in which they are compared. */
interface Comparison {
  file: readonly string[];
  before: string[];
  after: string[];
}

/** Applies hunks where `git apply` would. Where git would refuse over line ends alone, the file's own are used. */
export function applyUnifiedHunks(text: string, hunks: readonly UnifiedHunk[]): string {
  const lines = splitLines(text);
  const bareLines = lines.map(withoutEnd);
  const placed: Placement[] = [];
  let dropFinalEnd = false;

  for (const [index, hunk] of hunks.entries()) {
    const before = linesBefore(hunk.lines);
    const after = linesAfter(hunk.lines);
    const isFree = (start: number) =>
      placed.every((other) => start >= other.end || start + before.length <= other.start);

    const exact = before.length > 0 ? locate(hunk, { file: lines, before, after }, isFree) : undefined;
    const bare = { file: bareLines, before: before.map(withoutEnd), after: after.map(withoutEnd) };
    const start = exact ?? locate(hunk, bare, isFree);
    if (start === undefined) throw MismatchError.notFound(`Hunk ${index + 1}`, lines, before);

    const end = start + before.length;
    placed.push({ start, end, lines: exact === undefined ? fitHunk(hunk.lines, lines, start) : after });

    // A patch that is unaware of a missing final line end does not add one.
    if (end === lines.length && before.at(-1)?.endsWith("\n") && !text.endsWith("\n")) dropFinalEnd = true;
  }

  const patched = joinLines(splice(lines, placed));
  return dropFinalEnd ? withoutEnd(patched) : patched;
}

function locate(hunk: UnifiedHunk, { file, before, after }: Comparison, isFree: (start: number) => boolean) {
  const fits = (start: number) => start >= 0 && before.every((line, at) => file[start + at] === line) && isFree(start);
  if (before.length === 0) return hunk.start <= file.length && isFree(hunk.start) ? hunk.start : undefined;

  const hasContext = hunk.lines.some(({ sign }) => sign === " ");
  if (!hasContext && fits(hunk.start)) return hunk.start;

  // To git, a hunk at line 1 belongs at the start of the file, and one with no context after it at the end.
  const atStart = hunk.start === 0;
  const atEnd = hunk.lines.at(-1)?.sign !== " ";
  const expected = atEnd ? file.length - before.length : hunk.start;
  if (fits(expected) && (!atStart || expected === 0)) return expected;

  const starts = findRuns(file, before).filter(isFree);
  if (!atStart && !atEnd) return nearestTo(hunk.start, starts);

  // Git refuses the rest, which are mostly written by hand. They are taken if there is no doubt about the place.
  if (after.length > before.length && findRuns(file, after).length > 0) return undefined;
  if (starts.includes(hunk.start)) return hunk.start;
  return starts.length === 1 ? starts[0] : undefined;
}

/** Of two that are equally near, git takes the later. */
function nearestTo(target: number, ascending: readonly number[]): number | undefined {
  if (ascending.length === 0) return undefined;
  return ascending.reduce((best, start) => Math.abs(start - target) <= Math.abs(best - target) ? start : best);
}

function splice(lines: readonly string[], placements: readonly Placement[]): string[] {
  const pieces = [];
  let next = 0;

  for (const placement of placements.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    pieces.push(lines.slice(next, placement.start), placement.lines);
    next = placement.end;
  }
  return [...pieces, lines.slice(next)].flat();
}
