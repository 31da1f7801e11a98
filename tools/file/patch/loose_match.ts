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
  return (line) => {
    const [given, actual] = longestFirst.find(([indent]) => line.startsWith(indent)) ?? ["", ""];
    return line.trim() === "" ? line : actual + line.slice(given.length);
  };
}

function squeeze(line: string): string {
  return line.trim().replace(/\s+/g, " ");
}

function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}
