import type { StructuredPatch, StructuredPatchHunk } from "diff";
// The policy needs a patch's paths without waiting, so this one small module of the package is loaded up front.
import { parsePatch } from "diff/lib/patch/parse.js";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { HunkLine, Operation, UnifiedHunk } from "./operation.ts";

const NO_FILE = "/dev/null";
const MAIL_SIGNATURE = "-- ";

/** `diff -N` marks a missing file with the start of the epoch, in local time. */
const EPOCH = /^(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)? [-+]/;

/** The header that `git diff --no-prefix` writes: the same name twice. */
const UNPREFIXED_HEADER = /^diff --git ("?)([^\n]{1,8192}?)\1 \1\2\1(?=\r?\n)/;

/** Reads a unified diff. `defaultPath` is the file that is meant by hunks with no header above them. */
export function parseUnifiedDiff(text: string, defaultPath?: string): Operation[] {
  if (/\n(GIT binary patch|Binary files .* differ)\r?\n/.test(`\n${text}\n`)) {
    throw invalid(`It changes a binary file. Write that file with write_file and encoding "base64".`);
  }
  if (/\nFiles .* differ\r?\n/.test(`\n${text}\n`)) {
    throw invalid(`A line "Files … differ" stands for content that it leaves out. Remove that file's part.`);
  }
  if (/\n@@(?! -\d+(,\d+)? \+\d+(,\d+)? @@)/.test(`\n${text}`)) {
    throw invalid(`A hunk must start like "@@ -12,3 +12,4 @@". To give no line numbers, use a V4A patch.`);
  }

  const operations = text.split(/(?<=\n)(?=diff --git )/).flatMap((section) => parseSection(section, defaultPath));
  if (operations.length > 0) return operations;

  throw invalid(`It changes nothing. Expected "--- a/FILE", "+++ b/FILE" and hunks, or "*** Begin Patch".`);
}

function parseSection(section: string, defaultPath: string | undefined): Operation[] {
  const unprefixed = UNPREFIXED_HEADER.test(section);
  const files = parseFiles(section.replace(UNPREFIXED_HEADER, "diff --git $1a/$2$1 $1b/$2$1"));
  checkNothingIsLeftOver(section, files);

  return files.filter((file) => file.hunks.length > 0 || file.isGit).map((file) => {
    if (file.isRename || file.isCopy) return operationOf(file, renamedNames(section));

    // A file with hunks takes its names from the "---" and "+++" lines, which are as they came.
    const names = namesOf(file, { stripPrefixes: !unprefixed || file.hunks.length === 0, defaultPath });
    return operationOf(file, names);
  });
}

function parseFiles(text: string): StructuredPatch[] {
  try {
    return parsePatch(text);
  } catch (error) {
    throw invalid(`${messageOf(error).slice(0, 300)}. Check the counts in its "@@" lines, or use a V4A patch.`);
  }
}

/** The parser skips lines beyond a hunk's counts, and the patch would then be applied without them. */
function checkNothingIsLeftOver(section: string, files: readonly StructuredPatch[]): void {
  const bare = files.find(({ hunks, isGit, newFileName }) => hunks.length === 0 && !isGit && newFileName);
  if (bare) throw invalid(`No hunk follows the header of ${bare.newFileName}. One starts like "@@ -12,3 +12,4 @@".`);

  const lines = section.split(/\r?\n/);
  let at = 0;

  for (const hunk of files.flatMap(({ hunks }) => hunks)) {
    while (!lines[at]!.startsWith("@@ ")) at++;
    const header = lines[at];

    at += 1 + hunk.lines.length;
    while (lines[at] === "" || lines[at]?.startsWith(" ")) at++;

    const isNextFile = lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
    if (!/^[-+]/.test(lines[at] ?? "") || isNextFile || lines[at] === MAIL_SIGNATURE) continue;
    throw invalid(`The hunk "${header}" has more lines than its counts say. Mend them, or use a V4A patch.`);
  }
}

interface Names {
  from?: string;
  to?: string;
}

/** The "rename" and "copy" lines never have prefixes, so they are more reliable than the "---" and "+++" lines. */
function renamedNames(section: string): Names {
  const [header = ""] = section.split("\n--- ", 1);
  const [file] = parseFiles(header.replaceAll("\r", ""));
  return { from: withoutPrefix(file?.oldFileName ?? ""), to: withoutPrefix(file?.newFileName ?? "") };
}

function namesOf(file: StructuredPatch, options: { stripPrefixes: boolean; defaultPath?: string }): Names {
  const { oldFileName, newFileName } = file;
  if (!oldFileName || !newFileName) return { from: options.defaultPath, to: options.defaultPath };

  const [from, to] = [oldFileName, newFileName].map((name) => name.replace(/\r$/, "")) as [string, string];
  const strip = options.stripPrefixes && hasPrefixes(file, from, to) ? withoutPrefix : (name: string) => name;

  const wasMissing = EPOCH.test(file.oldHeader ?? "") && file.hunks[0]?.oldLines === 0;
  const willBeMissing = EPOCH.test(file.newHeader ?? "") && file.hunks[0]?.newLines === 0;

  return {
    from: file.isCreate || from === NO_FILE || wasMissing ? undefined : strip(from),
    to: file.isDelete || to === NO_FILE || willBeMissing ? undefined : strip(to),
  };
}

/** Besides "a/" and "b/", two folders are prefixes if the names differ only in them, as in `diff -ru old new`. */
function hasPrefixes(file: StructuredPatch, from: string, to: string): boolean {
  if (from === NO_FILE) return file.isGit || /^[ab]\//.test(to);
  if (to === NO_FILE) return file.isGit || /^[ab]\//.test(from);
  if (from.startsWith("a/") && to.startsWith("b/")) return true;

  return from !== to && from.includes("/") && withoutPrefix(from) === withoutPrefix(to);
}

function withoutPrefix(name: string): string {
  return name.slice(name.indexOf("/") + 1);
}

function operationOf(file: StructuredPatch, { from, to }: Names): Operation {
  const path = to ?? from;
  if (path === undefined) throw invalid(`A hunk names no file. Put "--- a/FILE" and "+++ b/FILE" above it.`);

  if ([file.oldMode, file.newMode].some((mode) => mode !== undefined && !mode.startsWith("100"))) {
    throw invalid(`${path} is a symbolic link or a submodule. Use "git apply" in the terminal for it.`);
  }

  const hunks = file.hunks.map(hunkOf);
  const change = {
    edit: hunks.length > 0 || to === undefined ? { format: "unified" as const, hunks } : undefined,
    executable: file.newMode === undefined ? undefined : (parseInt(file.newMode, 8) & 0o100) !== 0,
  };

  if (from === undefined) return { action: "create", path, ...change };
  if (to === undefined) return { action: "delete", path, ...change };
  if (file.isRename || file.isCopy) return { action: file.isCopy ? "copy" : "move", path, from, ...change };

  // As git does with `diff -u a.txt a.txt.new`, take the shorter name.
  const onlyAdds = hunks.length === 1 && file.hunks[0]?.oldLines === 0 && hunks[0]?.start === 0;
  return { action: onlyAdds ? "upsert" : "update", path: to.startsWith(from) ? from : to, ...change };
}

function hunkOf({ oldStart, lines: raw }: StructuredPatchHunk): UnifiedHunk {
  const lines: HunkLine[] = [];

  for (const line of raw) {
    const sign = line[0];
    const previous = lines.at(-1);

    if (sign === " " || sign === "-" || sign === "+") lines.push({ sign, text: `${line.slice(1)}\n` });
    else if (sign !== "\\") lines.push({ sign: " ", text: `${line}\n` });
    else if (previous) previous.text = previous.text.replace(line.endsWith("\r") ? /\r?\n$/ : /\n$/, "");
  }
  return { start: Math.max(0, oldStart - 1), lines };
}

function invalid(problem: string): ToolError {
  return new ToolError("invalid_arguments", `The patch cannot be used. ${problem}`);
}
