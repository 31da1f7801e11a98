import { Buffer } from "node:buffer";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { MIB } from "../../../../runtime/lib/limits.ts";
import { type RawPath, type RipgrepExit, showRaw } from "./search_folder.ts";

/** ripgrep cuts long lines, so only some other program would come near this. */
const MAX_RECORD_BYTES = 4 * MIB;

/** A path ends at a NUL, as it may hold a line feed. */
export type RecordShape = "path" | "path and line";

/**
 * Gives a function that takes the output of `rg --null ./` chunk by chunk, and calls `visit` for each record. Like the
 * path, the line has one character for each byte.
 */
export function ripgrepRecords(
  shape: RecordShape,
  visit: (path: RawPath, line: string) => void,
): (chunk: Uint8Array) => void {
  let pending = "";

  return (chunk) => {
    const text = pending + Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString("latin1");

    let start = 0;
    while (true) {
      const pathEnd = text.indexOf("\0", start);
      const end = shape === "path" ? pathEnd : text.indexOf("\n", pathEnd);
      if (pathEnd === -1 || end === -1) break;

      visit(text.slice(start + "./".length, pathEnd), text.slice(pathEnd + 1, text[end - 1] === "\r" ? end - 1 : end));
      start = end + 1;
    }

    pending = text.slice(start);
    if (pending.length > MAX_RECORD_BYTES) throw new ToolError("failed", "rg printed something that is not a result.");
  };
}

const MAX_ERROR_LENGTH = 2000;

/** How `--debug` reports a skipped path, from version 12 to 15 at least. The path may hold a line feed. */
const SKIP_NOTE =
  /^(?:rg: )?DEBUG\|[^\n]*?: ignoring \.\/(.*?): (?:Ignore\(IgnoreMatch\((\w+)|failed to pass)[^\n]*/gms;
const OTHER_NOTE = /^(?:rg: )?DEBUG\|[^\n]*/gm;

/** How ripgrep starts an error about one file, as opposed to one about the query. */
const FILE_ERROR = /^(rg: )?\.?\//;
const FILE_PROBLEM = /^(?:rg: )?\.\/(.*?)(?:: IO error for operation on .*)?(?:: ([^:]*))?$/s;

/** `glob` stands for any of the `--glob` arguments. */
export type SkipCause = "hidden" | "ignored" | "links" | "glob";

const CAUSES: Record<string, SkipCause> = { Hidden: "hidden", Override: "glob" };

export interface RipgrepLog {
  /** Empty without `--debug`. */
  skips: Map<RawPath, SkipCause>;
  /** What could not be read, and why. */
  problems: Map<RawPath, string>;
}

/** Parses ripgrep's exit status and error output. Throws if the search as a whole failed. */
export function readRipgrepLog({ code, log }: RipgrepExit): RipgrepLog {
  const skips = new Map<RawPath, SkipCause>();
  const errors = log.replace(SKIP_NOTE, (_note, path: RawPath, rule?: string) => {
    skips.set(path, rule ? CAUSES[rule] ?? "ignored" : "links");
    return "";
  }).replace(OTHER_NOTE, "").trim();

  if (code < 2) return { skips, problems: new Map() };

  const shown = showRaw(errors.slice(0, MAX_ERROR_LENGTH));
  if (code > 2) throw new ToolError("failed", `The search ended with status ${code}. Search fewer files. ${shown}`);
  if (errors === "" || FILE_ERROR.test(errors)) return { skips, problems: problemsIn(errors) };

  // The paragraphs after the first suggest command-line flags, which the caller cannot pass.
  const [cause] = shown.replace(/^rg: /, "").split("\n\n");
  const advice = "A pattern matches within one line, with no look-around. Put a backslash before a literal ( [ { or *.";
  throw new ToolError("invalid_arguments", `The pattern or glob is not valid: ${cause}\n${advice}`);
}

function problemsIn(errors: string): Map<RawPath, string> {
  const problems = new Map<RawPath, string>();

  for (const error of errors.split(/\n+(?=(?:rg: )?\.?\/)/)) {
    const [, path, reason = "It cannot be read"] = FILE_PROBLEM.exec(error) ?? [];
    // A bad rule in an ignore file is passed over, and keeps no file from being searched.
    if (path !== undefined && !error.includes("error parsing glob")) problems.set(path, reason);
  }
  return problems;
}
