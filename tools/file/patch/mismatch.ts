import { withoutEnd } from "../text/lines.ts";

/** An edit does not fit the text that it was given. Whoever knows the file's name turns this into a `ToolError`. */
export class Mismatch extends Error {
  override name = "Mismatch";

  /** Says how far `expected` gets where its first telling line is found. */
  static notFound(subject: string, lines: readonly string[], expected: readonly string[]): Mismatch {
    const anchor = Math.max(0, expected.findIndex((line) => line.trim() !== ""));
    const wanted = expected[anchor]?.trim();
    const start = lines.findIndex((line) => line.trim() === wanted) - anchor;
    const advice = "Read the file again, and copy its text exactly.";
    if (start < 0) return new Mismatch(`${subject} was not found: no line is ${quote(expected[anchor])}. ${advice}`);

    const differs = expected.findIndex((line, at) => withoutEnd(line) !== withoutEnd(lines[start + at] ?? "\0"));
    if (differs === -1) {
      return new Mismatch(`${subject} is already applied, overlaps another, or needs more context. ${advice}`);
    }

    const [inFile, inPatch] = [quote(lines[start + differs]), quote(expected[differs])];
    const difference = `line ${start + differs + 1} is ${inFile}, not ${inPatch}`;
    return new Mismatch(`${subject} was not found: ${difference}. ${advice}`);
  }

  static ambiguous(subject: string, count: number, lineIndexes: readonly number[], advice: string): Mismatch {
    const shown = lineIndexes.slice(0, 5).map((index) => index + 1);
    const lines = shown.join(", ") + (count > shown.length ? " and more" : "");
    return new Mismatch(`${subject} matches ${count} places (lines ${lines}). ${advice}`);
  }
}

function quote(line: string | undefined): string {
  return line === undefined ? "past the end of the file" : JSON.stringify(withoutEnd(line).slice(0, 200));
}
