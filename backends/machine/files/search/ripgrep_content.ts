/**
 * Searches inside files. ripgrep treats a file as binary if it has a NUL anywhere, while `read_file` looks only at its
 * start. So a first run counts the matches in all files without a NUL, and the other files are checked separately.
 */

import { CONTROL_BYTE_PATTERN, type Encoding } from "../../../../runtime/lib/encoding.ts";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { classifyFiles } from "./classify_files.ts";
import { type Pass, type RipgrepRunner, waitForAll } from "./ripgrep_runner.ts";
import { type FileFilter, filterArguments, walkFolder } from "./ripgrep_walk.ts";
import { type RawPath, sortPaths, toRaw } from "./search_folder.ts";

/** Their paths are held in memory. */
const MAX_FILES = 2_000_000;

/** Up to this many, reading how each file starts is faster than another run of ripgrep. */
const MAX_SAMPLED_MATCHES = 100;

/** Past this many, searching the whole folder again is faster than naming the files. */
const MAX_NAMED_MATCHES = 10_000;

const UTF32_PROBLEM = "UTF-32 cannot be searched. Use read_file";

export interface MatchingFile {
  path: RawPath;
  /** Its matching lines. */
  count: number;
  /** The flags that ripgrep needs to read it. */
  flags: string;
}

/** The text files of the folder that have a match, in order of path. */
export async function findMatchingFiles(
  runner: RipgrepRunner,
  filter: FileFilter,
  pattern: string,
): Promise<MatchingFile[]> {
  const { counts, uncounted } = await countPlainFiles(runner, filter, pattern);
  const maybeBinary = await mayBeBinary(runner, filter, counts);
  const { text, binary, problems } = await classifyFiles(runner.folder, [...uncounted, ...maybeBinary]);

  runner.skipped.addProblems(problems.entries().filter(([path]) => !counts.has(path)));
  for (const path of binary) {
    runner.skipped.add(path, "binary");
    counts.delete(path);
  }

  const flags = new Map<RawPath, string>();
  for (const [path, encoding] of text) {
    const needed = counts.has(path) ? undefined : flagsFor(runner, path, encoding);
    if (needed) flags.set(path, needed);
  }

  for (const [needed, paths] of Map.groupBy(sortPaths(flags.keys()), (path) => flags.get(path)!)) {
    await runner.runOn(paths, {
      args: [...needed.split(" "), "--count", `--regexp=${pattern}`],
      shape: "path and line",
      visit: (path, count) => counts.set(path, Number(count)),
    });
  }
  return sortPaths(counts.keys()).map((path) => ({
    path,
    count: counts.get(path)!,
    flags: flags.get(path) ?? "--text",
  }));
}

/** Makes a pass over files that have been found, in their order. */
export async function searchAgain(runner: RipgrepRunner, files: readonly MatchingFile[], pass: Pass): Promise<void> {
  for (let start = 0, end = 0; start < files.length; start = end) {
    const { flags } = files[start]!;
    while (files[end]?.flags === flags) end++;

    const paths = files.slice(start, end).map(({ path }) => path);
    await runner.runOn(paths, { ...pass, args: [...flags.split(" "), "--sort=path", ...pass.args] });
  }
}

/** Searches one file of the folder. The caller has named it, so it is searched even if it is binary. */
export async function searchNamedFile(runner: RipgrepRunner, name: string, pass: Pass): Promise<void> {
  const path = toRaw(name);
  const encoding = (await classifyFiles(runner.folder, [path])).text.get(path);

  const flags = encoding ? flagsFor(runner, path, encoding) : "--text";
  if (flags) await runner.run({ ...pass, args: [...flags.split(" "), ...pass.args] }, [name]);
}

/** With `--include-zero`, ripgrep gives a count for every file but those that have a NUL or cannot be read. */
async function countPlainFiles(runner: RipgrepRunner, filter: FileFilter, pattern: string) {
  const listed: RawPath[] = [];
  const counted = new Set<RawPath>();
  const counts = new Map<RawPath, number>();

  await waitForAll(
    runner.run({
      args: [...filterArguments(filter), "--no-mmap", "--count", "--include-zero", `--regexp=${pattern}`],
      shape: "path and line",
      visit(path, count) {
        checkFileCount(counted.add(path).size);
        if (count !== "0" && !filter.obstacle(path)) counts.set(path, Number(count));
      },
    }),
    walkFolder(runner, filter, (path) => checkFileCount(listed.push(path))),
  );
  return { counts, uncounted: listed.filter((path) => !counted.has(path) && !runner.skipped.has(path)) };
}

/** A file without a NUL is binary only if it has other control bytes. */
async function mayBeBinary(
  runner: RipgrepRunner,
  filter: FileFilter,
  matches: Map<RawPath, number>,
): Promise<RawPath[]> {
  if (matches.size <= MAX_SAMPLED_MATCHES) return [...matches.keys()];

  const found: RawPath[] = [];
  const args = ["--files-with-matches", `--regexp=${CONTROL_BYTE_PATTERN}`];
  const pass: Pass = { args, shape: "path", visit: (path) => matches.has(path) && found.push(path) };

  if (matches.size <= MAX_NAMED_MATCHES) await runner.runOn(sortPaths(matches.keys()), pass);
  else await runner.run({ ...pass, args: [...filterArguments(filter), ...args] });
  return found;
}

/** Returns `undefined` if ripgrep cannot read the encoding. The file then counts as skipped. */
function flagsFor({ skipped }: RipgrepRunner, path: RawPath, { charset, bom }: Encoding): string | undefined {
  if (charset.startsWith("utf-32")) return void skipped.addProblems([[path, UTF32_PROBLEM]]);

  // Unless the file is mapped, a line must fit in memory, and a log can end in gigabytes of zeros.
  return charset === "utf-8" || bom ? "--text --mmap" : `--text --encoding=${charset}`;
}

function checkFileCount(files: number): void {
  if (files <= MAX_FILES) return;
  throw new ToolError("limit_exceeded", `One search covers at most ${MAX_FILES} files. Narrow the path or the glob.`);
}
