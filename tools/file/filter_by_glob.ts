import { basename } from "node:path";
import { runInNewContext } from "node:vm";
// @ts-types="@types/picomatch"
import picomatch from "picomatch";
import { globReadings } from "../../backends/machine/files/search/glob_readings.ts";
import { isRecord } from "../../runtime/lib/json.ts";
import { ToolError } from "../../runtime/lib/errors.ts";

/** A glob becomes a regular expression, and one with many stars can backtrack for years on the host's only thread. */
const MAX_MATCH_MS = 2000;

/** Keeps the entries that match. As in ripgrep, a glob without a "/" is matched against the name alone. */
export function filterByGlob<Entry extends { path: string }>(entries: Entry[], glob: string): Entry[] {
  const isNegated = glob.startsWith("!");
  const readings = globReadings(glob.replace(/^!?(\.?\/)?/, "")).filter(Boolean).map(escapeGroups).map(escapeRanges);
  const matches = picomatch(readings, { dot: true, posix: true, literalBrackets: false, nonegate: true });
  const filter = () => entries.filter(({ path }) => matches(glob.includes("/") ? path : basename(path)) !== isNegated);

  try {
    return runInNewContext("filter()", { filter }, { timeout: MAX_MATCH_MS });
  } catch (error) {
    if (!isRecord(error) || error.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new ToolError("limit_exceeded", "The glob takes too long to match. Use fewer wildcards.");
  }
}

/** Unescaped, picomatch reads these as a regular expression's groups, or as quotes, but "copy (1)" is a common name. */
function escapeGroups(glob: string): string {
  return glob.replace(/\\.|[()|"]/g, (found) => found.length === 1 ? `\\${found}` : found);
}

/** picomatch reads any braces that hold ".." as a range, and drops a backslash before a dot. */
function escapeRanges(glob: string): string {
  return glob.replace(/\\[^.]|\[[^\]/]*\]|(?<=\.)\./g, (found) => found === "." ? "[.]" : found);
}
