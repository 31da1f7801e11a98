/** Converts new lines from the caller's indentation to the file's, after a match that ignored white space. */

import { withoutEnd } from "../lines.ts";
import { MismatchError } from "./mismatch_error.ts";

/** One indentation, as the caller wrote it and as the file has it. */
interface Level {
  given: string;
  actual: string;
}

/** The spaces that a tab stands for, if neither side shows it. */
const TAB_WIDTH = 4;

export interface Match {
  /** What the match is called in an error. */
  subject: string;
  lines: readonly string[];
  start: number;
  /** The caller's version of the lines from `start` on. */
  expected: readonly string[];
}

export function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}

export function isBlank(line: string): boolean {
  return line.trim() === "";
}

export function uncertainIndentation({ subject, start }: Match, line: string): MismatchError {
  return new MismatchError(
    `${subject} matches at line ${start + 1} only with other white space, so the indentation of the new line ` +
      `${JSON.stringify(line.trim().slice(0, 200))} cannot be known. Read the file again, and copy its text exactly.`,
  );
}

/**
 * Returns a function that re-indents any of `newLines`. Returns `undefined` if lines that the caller indents alike
 * differ in the file. Throws if a new line could belong at more than one depth.
 */
export function reindenter(match: Match, newLines: readonly string[]): ((line: string) => string) | undefined {
  const levels = levelsOf(match);
  if (!levels) return undefined;
  if (levels.every(({ given, actual }) => given === actual)) return (line) => line;

  const written = newLines.filter((line) => !isBlank(line));
  const enclosing = enclosingIndents(match, levels[0]!.actual);
  const scale = scaleOf(levels, written, enclosing);
  const indents = new Map(levels.map(({ given, actual }) => [given, actual]));
  const matched = new Set(match.expected.map(withoutEnd));

  for (const [at, line] of written.entries()) {
    const [indent, above] = [indentOf(line), indentOf(written[at - 1] ?? "")];

    if (indents.has(indent)) {
      // The matched lines may be nested otherwise than the caller thinks. A new block must not be flattened by that.
      const isNewBlock = at > 0 && above.length < indent.length && !matched.has(withoutEnd(written[at - 1]!));
      if (isNewBlock && indents.get(indent)!.length <= indents.get(above)!.length) {
        throw uncertainIndentation(match, line);
      }
      continue;
    }

    const actual = indent.length < levels[0]!.given.length
      ? outdented(indent, levels, scale, enclosing)
      : nested(indent, levels, scale);
    if (actual === undefined) throw uncertainIndentation(match, line);
    indents.set(indent, actual);
  }
  return (line) => isBlank(line) ? line : indents.get(indentOf(line)) + line.trimStart();
}

/** The levels of the matched lines, shallowest first. */
function levelsOf({ lines, start, expected }: Match): Level[] | undefined {
  const indents = new Map<string, string>();

  for (const [at, line] of expected.entries()) {
    if (isBlank(line)) continue;

    const actual = indentOf(lines[start + at] ?? "");
    if (indents.getOrInsert(indentOf(line), actual) !== actual) return undefined;
  }
  return Array.from(indents, ([given, actual]) => ({ given, actual })).sort((a, b) => a.given.length - b.given.length);
}

/** The indentation of each line that the match is nested in, innermost first. */
function enclosingIndents({ lines, start }: Match, inner: string): string[] {
  const indents = [];

  for (let at = start - 1; at >= 0 && inner !== ""; at--) {
    const line = lines[at]!;
    if (!isBlank(line) && indentOf(line).length < inner.length) indents.push(inner = indentOf(line));
  }
  return indents;
}

interface Scale {
  /** How many characters of the file's indentation one of the caller's stands for. */
  ratio: number;
  /** The character that the file indents with. */
  unit: string;
  /** Whether the text shows the ratio. Otherwise it is the usual one. */
  isShown: boolean;
}

function scaleOf(levels: readonly Level[], written: readonly string[], enclosing: readonly string[]): Scale {
  const [outer, inner] = [levels[0]!, levels.at(-1)!];
  const step = written.map(indentOf).find(({ length }) => length > outer.given.length);
  const callerUnit = inner.given[0] ?? step?.[0] ?? " ";
  const unit = inner.actual[0] ?? callerUnit;

  if (levels.length > 1) {
    const ratio = (inner.actual.length - outer.actual.length) / (inner.given.length - outer.given.length);
    const fits = ({ given, actual }: Level) =>
      actual.length - outer.actual.length === ratio * (given.length - outer.given.length);
    if (ratio > 0 && levels.every(fits)) return { ratio, unit, isShown: true };
  } else if (step !== undefined && enclosing[0] !== undefined) {
    // The caller indents by another width if that turns its step into the file's.
    const ratio = outer.actual.length / outer.given.length;
    const isFileStep = ratio * (step.length - outer.given.length) === outer.actual.length - enclosing[0].length;
    if (isFileStep) return { ratio, unit, isShown: true };
  }

  const ratio = unit === callerUnit ? 1 : unit === "\t" ? 1 / TAB_WIDTH : TAB_WIDTH;
  return { ratio, unit, isShown: false };
}

/** For a line that is deeper than some matched line. */
function nested(indent: string, levels: readonly Level[], { ratio, unit }: Scale): string | undefined {
  const at = levels.findLastIndex(({ given }) => indent.startsWith(given));
  const outer = levels[at];
  if (!outer) return undefined;

  // One space aligns text, as in a comment's " * ". Any other depth between two matched ones belongs to no known block.
  const extra = indent.slice(outer.given.length);
  if (extra === " ") return outer.actual + extra;
  if (at < levels.length - 1) return undefined;

  if (extra.startsWith("\t")) return outer.actual + extra.replaceAll("\t", unit.repeat(Math.ceil(ratio)));
  const steps = Math.floor(extra.length * ratio);
  return outer.actual + unit.repeat(steps) + " ".repeat(Math.round(extra.length - steps / ratio));
}

/** For a line that is shallower than every matched line. The caller's text may be shifted, scaled or partly right. */
function outdented(
  indent: string,
  levels: readonly Level[],
  { ratio, isShown }: Scale,
  enclosing: readonly string[],
): string | undefined {
  const { given, actual } = levels[0]!;
  const shifted = actual.length - ratio * (given.length - indent.length);
  if (shifted < 0 && indent === "") return "";
  if (enclosing.length === 0) return Number.isInteger(shifted) && shifted >= 0 ? actual.slice(0, shifted) : undefined;

  const widths = [shifted];
  if (!isShown) widths.push(actual.length * indent.length / given.length);
  if (levels.some((level) => level.given === level.actual)) widths.push(indent.length);

  const candidates = [actual, ...enclosing].filter(({ length }) => widths.includes(length));
  return candidates.length === 1 ? candidates[0] : undefined;
}
