import { endOf, squeeze, withoutEnd } from "../lines.ts";
import type { HunkLine } from "./operation.ts";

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
