import { endOf, withoutEnd } from "../lines.ts";
import type { HunkLine } from "./operation.ts";

/** An edit does not fit the text that it was given. Whoever knows the file's name turns this into a `ToolError`. */
export class MismatchError extends Error {
  override name = "MismatchError";

  /** Finds the first non-blank line of `expected` in the file, and reports where the text then differs. */
  static notFound(subject: string, lines: readonly string[], expected: readonly string[]): MismatchError {
    const anchor = Math.max(0, expected.findIndex((line) => line.trim() !== ""));
    const wanted = expected[anchor]?.trim();
    const start = lines.findIndex((line) => line.trim() === wanted) - anchor;
    const advice = "Read the file again, and copy its text exactly.";
    if (start < 0) {
      return new MismatchError(`${subject} was not found: no line is ${quote(expected[anchor])}. ${advice}`);
    }

    const differs = expected.findIndex((line, at) => withoutEnd(line) !== withoutEnd(lines[start + at] ?? "\0"));
    if (differs === -1) {
      return new MismatchError(`${subject} is already applied, overlaps another, or needs more context. ${advice}`);
    }

    const [inFile, inPatch] = [quote(lines[start + differs]), quote(expected[differs])];
    const difference = `line ${start + differs + 1} is ${inFile}, not ${inPatch}`;
    return new MismatchError(`${subject} was not found: ${difference}. ${advice}`);
  }

  static ambiguous(subject: string, count: number, lineIndexes: readonly number[], advice: string): MismatchError {
    const shown = lineIndexes.slice(0, 5).map((index) => index + 1);
    const lines = shown.join(", ") + (count > shown.length ? " and more" : "");
    return new MismatchError(`${subject} matches ${count} places (lines ${lines}). ${advice}`);
  }
}

function quote(line: string | undefined): string {
  return line === undefined ? "past the end of the file" : JSON.stringify(withoutEnd(line).slice(0, 200));
}

/**
 * The first `limit` indexes at which `run` occurs in `items`, overlapping ones too.
 * This is Knuth-Morris-Pratt: the plain search would hold up the host for hours over a long file of equal lines.
 */
export function findRuns(items: ArrayLike<string>, run: ArrayLike<string>, limit = Infinity): number[] {
  const fallbacks = new Uint32Array(run.length);

  function extend(matched: number, item: string | undefined): number {
    while (matched > 0 && run[matched] !== item) matched = fallbacks[matched - 1] ?? 0;
    return run[matched] === item ? matched + 1 : 0;
  }

  for (let at = 1; at < run.length; at++) fallbacks[at] = extend(fallbacks[at - 1] ?? 0, run[at]);

  const found = [];
  for (let at = 0, matched = 0; at < items.length && found.length < limit; at++) {
    matched = extend(matched, items[at]);
    if (matched === run.length) found.push(at - matched + 1);
  }
  return found;
}

/** Where `expected` occurs if the amount of white space is ignored. */
export function looseMatches(lines: readonly string[], expected: readonly string[]): number[] {
  return findRuns(lines.map(squeeze), expected.map(squeeze));
}

/**
 * Returns a function that converts a new line from the caller's indentation to the file's. Returns `undefined` if lines
 * that the caller indents alike differ in the file, since the new lines' nesting is then unknown.
 */
export function reindenter(
  expected: readonly string[],
  found: readonly string[],
): ((line: string) => string) | undefined {
  const indents = new Map<string, string>();

  for (const [at, line] of expected.entries()) {
    if (line.trim() === "") continue;

    const actual = indentOf(found[at] ?? "");
    if ((indents.get(indentOf(line)) ?? actual) !== actual) return undefined;
    indents.set(indentOf(line), actual);
  }

  const longestFirst = [...indents].sort(([a], [b]) => b.length - a.length);
  const restyled = restyler(longestFirst);

  return (line) => {
    if (line.trim() === "" || indents.size === 0) return line;

    const indent = indentOf(line);
    const [given, actual] = longestFirst.find(([given]) => indent.startsWith(given)) ?? longestFirst.at(-1)!;
    const text = line.slice(indent.length);

    if (indent.startsWith(given)) return actual + restyled(indent.slice(given.length)) + text;
    if (!given.startsWith(indent)) return line;
    return actual.slice(0, Math.max(0, actual.length - restyled(given.slice(indent.length)).length)) + text;
  };
}

/** Gives a function that spells a step of indentation with tabs if only the file has those, and the other way round. */
function restyler(longestFirst: readonly [given: string, actual: string][]): (step: string) => string {
  const [given, actual] = longestFirst[0] ?? ["", ""];
  const [outerGiven, outerActual] = longestFirst[1] ?? ["", ""];
  const [givenStep, actualStep] = [given.length - outerGiven.length, actual.length - outerActual.length];
  const level = (spaces: number, tabs: number) => " ".repeat(longestFirst[1] && tabs === 1 && spaces > 0 ? spaces : 4);

  if (/^\t+$/.test(actual) && !given.includes("\t")) {
    return (step) => step.replaceAll(level(givenStep, actualStep), "\t");
  }
  if (/^\t+$/.test(given) && /^ +$/.test(actual)) return (step) => step.replaceAll("\t", level(actualStep, givenStep));
  return (step) => step;
}

function squeeze(line: string): string {
  return line.trim().replace(/\s+/g, " ");
}

function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}

/**
 * The lines that take the place of those that a hunk matched at `start`. Context stays as the file has it. An added
 * line ends as the line that it replaces did, or else as its neighbour does, so mixed line ends survive too.
 */
export function fitHunk(hunk: readonly HunkLine[], lines: readonly string[], start: number): string[] {
  const fitted: string[] = [];
  let next = start;
  let replaced = start;

  for (const { sign, text } of hunk) {
    if (sign === "-") next++;
    else if (sign === " ") {
      fitted.push(lines[next++] ?? "");
      replaced = next;
    } else {
      const model = replaced < next ? replaced++ : next - 1;
      fitted.push(endOf(text) === "" ? text : withoutEnd(text) + (endNear(lines, model) || endOf(text)));
    }
  }
  return fitted;
}

/** Joins lines, giving an end to any that lacks one and is no longer last. */
export function joinLines(lines: readonly string[]): string {
  const isOpen = (line: string, at: number) => at < lines.length - 1 && !line.endsWith("\n");
  return lines.map((line, at) => isOpen(line, at) ? line + (endNear(lines, at) || "\n") : line).join("");
}

function endNear(lines: readonly string[], index: number): string {
  return endOf(lines[index] ?? "") || endOf(lines[index - 1] ?? "") || endOf(lines[index + 1] ?? "");
}
