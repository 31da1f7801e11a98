import { findRuns } from "./find_runs.ts";

/** Where `expected` occurs if the amount of white space is ignored. */
export function looseMatches(lines: readonly string[], expected: readonly string[]): number[] {
  return findRuns(lines.map(squeeze), expected.map(squeeze));
}

/**
 * Gives a function that moves a new line from the indentation that the caller used to the file's; or nothing, if lines
 * that the caller indents alike are not alike in the file, since the new lines' place in the nesting is then unknown.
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
