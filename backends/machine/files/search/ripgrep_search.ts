import { basename, dirname, join, relative } from "node:path";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import type { Reaper } from "../../../../runtime/process/reaper.ts";
import type { Abortable } from "../file_backend.ts";
import { fileError, requireRegularFile } from "../file_error.ts";
import { realPath } from "../real_path.ts";
import type { FileQuery, FileSearch, FoundLine, SearchOutcome } from "./file_search.ts";
import { localSearchFolder } from "./local_search_folder.ts";
import { findMatchingFiles, searchAgain, searchNamedFile } from "./ripgrep_content.ts";
import { COMMON_ARGS, type Pass, RipgrepRunner } from "./ripgrep_runner.ts";
import { type FileFilter, filterArguments, walkFolder } from "./ripgrep_walk.ts";
import { type RawPath, type SearchTarget, showRaw } from "./search_folder.ts";

/** Not `--json`, which has no way to cut a line of many megabytes. */
const LINES = [
  "--line-number",
  "--no-heading",
  "--no-context-separator",
  "--max-columns=2000",
  "--max-columns-preview",
];

interface Settings {
  /** Real paths that are never searched or listed. */
  exclude: readonly string[];
  /** Ends a search in progress if the host is killed. */
  reaper?: Reaper;
}

interface Search {
  runner: RipgrepRunner;
  filter: FileFilter;
  /** The file's name, unless a folder is searched. */
  name?: string;
  /** Calls `visit` with the path as the caller would spell it, unless it is private. */
  report(path: RawPath, visit: (path: string) => void): void;
}

export function ripgrepSearch({ exclude, reaper }: Settings): FileSearch {
  return searchThrough(exclude, (path, signal) => {
    const { root, isFolder } = locate(path);

    return {
      root,
      isFolder,
      open: () => localSearchFolder({ cwd: isFolder ? root : dirname(root), reaper, signal }),
      [Symbol.asyncDispose]: () => Promise.resolve(),
    };
  });
}

/** Builds the queries and parses the results, in the same way wherever ripgrep runs. */
export function searchThrough(
  exclude: readonly string[],
  find: (path: string, signal?: AbortSignal) => SearchTarget | Promise<SearchTarget>,
): FileSearch {
  async function search(
    { path, glob, obstacle, readsFiles }: FileQuery & { readsFiles: boolean },
    options: Abortable | undefined,
    work: (search: Search) => Promise<unknown>,
  ): Promise<SearchOutcome> {
    await using target = await find(path, options?.signal);
    const { root, isFolder } = target;
    if (exclude.some((folder) => isWithin(root, folder))) {
      throw new ToolError("denied", `${path} is private, and is never searched.`);
    }

    const inside = exclude.filter((folder) => isWithin(folder, root));
    const absolute = (found: RawPath) => isFolder ? join(path, showRaw(found)) : path;
    const filter: FileFilter = {
      glob,
      privatePaths: inside.map((folder) => relative(root, folder)),
      obstacle: (found) => obstacle?.(absolute(found)),
    };
    const runner = new RipgrepRunner(
      await target.open({ filters: [...COMMON_ARGS, ...filterArguments(filter)], readsFiles }),
    );

    const report: Search["report"] = (found, visit) => {
      if (!inside.some((folder) => isWithin(join(root, showRaw(found)), folder))) visit(absolute(found));
    };

    await work({ runner, filter, name: isFolder ? undefined : basename(root), report });
    options?.signal?.throwIfAborted();
    return runner.skipped.outcome(absolute);
  }

  return {
    files: (query, visit, options) =>
      search({ ...query, readsFiles: false }, options, ({ runner, filter, name, report }) => {
        const take = (path: RawPath) => report(path, visit);

        // The order is fixed so that one page of results follows on from another.
        if (name === undefined) return walkFolder(runner, { ...filter, args: ["--sort=path"] }, take);
        return runner.run({ args: [...filterArguments(filter), "--files"], shape: "path", visit: take }, [name]);
      }),

    counts: ({ pattern, ...query }, visit, options) =>
      search({ ...query, readsFiles: true }, options, async ({ runner, filter, name, report }) => {
        const take = (found: RawPath, count: string | number) => report(found, (path) => visit(path, Number(count)));

        if (name !== undefined) {
          const args = ["--count", `--regexp=${pattern}`];
          return await searchNamedFile(runner, name, { args, shape: "path and line", visit: take });
        }
        for (const { path, count } of await findMatchingFiles(runner, filter, pattern)) take(path, count);
      }),

    async lines({ pattern, context, enough = Infinity, ...query }, visit, options) {
      let unvisited = 0;

      const outcome = await search(
        { ...query, readsFiles: true },
        options,
        async ({ runner, filter, name, report }) => {
          const pass: Pass = {
            args: [...LINES, `--context=${context}`, `--regexp=${pattern}`],
            shape: "path and line",
            visit: (found, rest) => report(found, (path) => visit(parseLine(path, rest))),
          };
          if (name !== undefined) return await searchNamedFile(runner, name, pass);

          const needed = [];
          let matches = 0;
          for (const file of await findMatchingFiles(runner, filter, pattern)) {
            if (matches < enough) needed.push(file);
            else unvisited += file.count;
            matches += file.count;
          }
          await searchAgain(runner, needed, pass);
        },
      );
      return { ...outcome, unvisited };
    },
  };
}

function parseLine(path: string, record: string): FoundLine {
  const mark = record.search(/[:-]/);
  const line = Number(record.slice(0, mark));
  return { path, line, content: showRaw(record.slice(mark + 1)), isContext: record[mark] === "-" };
}

function locate(path: string): { root: string; isFolder: boolean } {
  try {
    const info = Deno.statSync(path);
    if (!info.isDirectory) requireRegularFile(info, path);
    return { root: realPath(path), isFolder: info.isDirectory };
  } catch (error) {
    throw fileError(error, "search", path);
  }
}
