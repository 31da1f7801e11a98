import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../../runtime/is_within.ts";
import type { Reaper } from "../../runtime/reaper.ts";
import { ToolError } from "../../runtime/tool_error.ts";
import type { Abortable } from "./file_backend.ts";
import { fileError, requireRegularFile } from "./file_error.ts";
import type { FileQuery, FileSearch, SearchOutcome } from "./file_search.ts";
import { realPath } from "./real_path.ts";
import { type RecordShape, ripgrepRecords } from "./ripgrep_records.ts";
import { runRipgrep } from "./run_ripgrep.ts";

/** The order is fixed so that one page of results follows on from another. */
const ALWAYS = ["--no-config", "--no-follow", "--color=never", "--null", "--sort=path", "--with-filename", "--crlf"];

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

/** One run of ripgrep, in the folder that is searched or that holds the file. */
export interface RipgrepQuery {
  args: string[];
  /** Those of `args` that decide which files are searched. */
  filters: string[];
  /** Whether it opens the files, as opposed to listing them. */
  readsFiles: boolean;
}

/** A folder or a file that has been found, on whichever machine, and that can be searched once. */
export interface SearchTarget extends AsyncDisposable {
  /** Its real path. */
  readonly root: string;
  readonly isFolder: boolean;
  run(query: RipgrepQuery, consume: (chunk: Uint8Array) => void): Promise<SearchOutcome>;
}

/** Searches the files of this machine with ripgrep. */
export function ripgrepSearch({ exclude, reaper }: Settings): FileSearch {
  return searchThrough(exclude, (path, signal) => {
    const { root, isFolder } = locate(path);
    const cwd = isFolder ? root : dirname(root);

    return {
      root,
      isFolder,
      run: ({ args }, consume) => runRipgrep({ args, cwd, reaper, signal }, consume),
      [Symbol.asyncDispose]: () => Promise.resolve(),
    };
  });
}

/** Words the queries and reads the answers, in the same way wherever ripgrep runs. */
export function searchThrough(
  exclude: readonly string[],
  find: (path: string, signal?: AbortSignal) => SearchTarget | Promise<SearchTarget>,
): FileSearch {
  async function search(
    query: FileQuery & { args: string[]; shape: RecordShape },
    visit: (path: string, rest: string) => void,
    options: Abortable | undefined,
  ): Promise<SearchOutcome> {
    await using target = await find(query.path, options?.signal);
    const { root, isFolder } = target;
    if (exclude.some((folder) => isWithin(root, folder))) {
      throw new ToolError("denied", `${query.path} is private, and is never searched.`);
    }

    // Of the globs that match a path, the last decides.
    const hidden = exclude.filter((path) => isWithin(path, root)).map((path) => `!/${literal(relative(root, path))}`);
    const globs = [...query.glob ? [...foldersNamedIn(query.glob), query.glob] : [], "!.git", ...hidden].map((glob) =>
      `--glob=${glob}`
    );
    const filters = [...ALWAYS, ...globs];
    const args = [...filters, ...query.args, "--", isFolder ? "./" : `./${basename(root)}`];

    const consume = ripgrepRecords(query.shape, (path, rest) => {
      if (!isFolder) visit(query.path, rest);
      else if (!exclude.some((folder) => isWithin(join(root, path), folder))) visit(join(query.path, path), rest);
    });
    return await target.run({ args, filters, readsFiles: query.shape !== "path" }, consume);
  }

  return {
    files: (query, visit, options) => {
      return search({ ...query, args: ["--files"], shape: "path" }, (path) => visit(path), options);
    },

    counts: (query, visit, options) => {
      const args = ["--count", `--regexp=${query.pattern}`];
      return search({ ...query, args, shape: "path and line" }, (path, count) => visit(path, Number(count)), options);
    },

    lines: (query, visit, options) => {
      const args = [...LINES, `--context=${query.context}`, `--regexp=${query.pattern}`];

      return search({ ...query, args, shape: "path and line" }, (path, rest) => {
        const mark = rest.search(/[:-]/);
        visit({
          path,
          line: Number(rest.slice(0, mark)),
          content: rest.slice(mark + 1),
          isContext: rest[mark] === "-",
        });
      }, options);
    },
  };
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

/** ripgrep enters a hidden or ignored folder only if a glob matches the folder itself. */
function foldersNamedIn(glob: string): string[] {
  const [start = ""] = /^[^*?[{\\!]*\//.exec(glob) ?? [];
  const names = start.split("/").filter(Boolean);
  return names.map((_, depth) => `/${names.slice(0, depth + 1).join("/")}/`);
}

function literal(path: string): string {
  return path.replace(/[\\*?[\]{}! ]/g, "\\$&");
}
