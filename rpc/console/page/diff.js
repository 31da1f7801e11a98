import { visible } from "../../../runtime/lib/text.ts";
import { element } from "./elements.js";
import { clip, count } from "./format.js";

const MAX_LINES = 3000;
const MAX_LINE_CHARS = 2000;

/** @type {Record<string, string>} */
const HUNK_LINES = { "+": "added", "-": "removed", " ": "" };

/**
 * A unified diff, as one element for each line.
 * @param {string} diff
 */
export function diffLines(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  let isInHunk = false;

  const shown = lines.slice(0, MAX_LINES).map((line) => {
    const startsFile = line.startsWith("diff --git ");
    isInHunk = !startsFile && (isInHunk || line.startsWith("@@"));

    const kind = startsFile ? "file" : (isInHunk ? HUNK_LINES[line.charAt(0)] : undefined) ?? "comment";
    return element("span", kind, clip(line, MAX_LINE_CHARS).split("\t").map(visible).join("\t"), "\n");
  });

  const rest = lines.length - shown.length;
  return rest > 0 ? [...shown, element("span", "comment", `${count(rest)} more lines are in the download.`)] : shown;
}
