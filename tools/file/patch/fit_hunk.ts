import { endOf, withoutEnd } from "../text/lines.ts";
import type { HunkLine } from "./operation.ts";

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
