import { z } from "zod";
import type { FileSearch, FoundLine, SearchOutcome } from "../../backends/machine/files/search/file_search.ts";
import { machineOf } from "../../backends/machine/machine.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import type { EnvFiles } from "../../runtime/policy/env_files.ts";
import type { FileObstacle, JudgeSearch } from "../../runtime/policy/judge_search.ts";
import { defineTool, type Tool, type ToolContext } from "../../runtime/tool/tool.ts";
import { globHint } from "./hints.ts";
import { displayPath, resolvePath, systemText } from "./paths.ts";

const TARGET_ALIASES = new Map<unknown, string>([["grep", "content"], ["find", "files"]]);
const MODE_ALIASES = new Map<unknown, string>([["files_with_matches", "files_only"], ["files", "files_only"]]);

const input = z.strictObject({
  pattern: systemText.describe("A regular expression to find in files; or a glob such as `*.py`, if target is files."),
  target: z.preprocess((target) => TARGET_ALIASES.get(target) ?? target, z.enum(["content", "files"]))
    .default("content").describe("Whether to search inside files, or for files by name."),
  path: systemText.default(".").describe("The folder or file to search: absolute, or relative to the workspace."),
  file_glob: systemText.optional().describe("Search inside only the files that match, such as `*.py`."),
  limit: z.int().min(1).default(50).describe("The most results to return."),
  offset: z.int().min(0).default(0).describe("How many results to skip."),
  output_mode: z.preprocess((mode) => MODE_ALIASES.get(mode) ?? mode, z.enum(["content", "files_only", "count"]))
    .default("content").describe(
      "Whether to return the matching lines, the files that have any, or their number in each file.",
    ),
  context: z.int().min(0).max(1000).default(0).describe("How many lines to show before and after each match."),
});

const output = z.object({
  total_count: z.int().describe("Matching lines in all, or files when files are returned; not only on this page."),
  matches: z.array(z.object({
    path: z.string(),
    line: z.int(),
    content: z.string(),
    is_context: z.literal(true).optional().describe("Marks a line that is only near a match."),
  })),
  files: z.array(z.string()),
  counts: z.record(z.string(), z.int()),
  truncated: z.boolean().describe("Whether there are more results after these."),
  skipped: z.object({
    binary: z.int(),
    hidden: z.int(),
    ignored: z.int().describe("By .gitignore, .ignore or .rgignore."),
    links: z.int().describe("Symbolic links, pipes, sockets and devices."),
    unreadable: z.int().describe("Including credentials, and what read_file would ask about or be denied."),
  }).describe("How many paths were not searched, by reason. A folder counts as one."),
  hint: z.string().optional(),
});

type Query = z.output<typeof input> & { obstacle: FileObstacle };
type Found = Partial<z.input<typeof output>> & SearchOutcome & { total_count: number; truncated: boolean };

export interface SearchDeps {
  judgeSearch: JudgeSearch;
  envFiles: EnvFiles;
}

export function searchFiles({ judgeSearch, envFiles }: SearchDeps): Tool {
  return defineTool({
    name: "search_files",
    description:
      "Search inside files, or find files by name, with ripgrep. Skips hidden, binary and git-ignored files.",
    effects: ["read"],
    input,
    output,
    aliases: { glob: "file_glob", include: "file_glob", query: "pattern", directory: "path", max_results: "limit" },

    intent: ({ path }, { machine }) => ({
      paths: [{ path: resolvePath(path, machine), access: "read" }],
      implies: [path, `${path.replace(/\/+$/, "")}/`].map((path) => ({ tool: "read_file", args: { path } })),
    }),

    async run(args, context) {
      const { scope: { machine }, realPaths, signal } = context;
      const path = resolvePath(args.path, machine);
      const obstacle = await judgeSearch({ path, real: realPaths?.get(path) ?? path }, machine, signal);

      const query = { ...args, path, obstacle, file_glob: args.file_glob && anchored(args.file_glob) };
      const search = await machineOf(context.scope).search(context);
      const outcome = await finderFor(query)(search, query, context)
        .catch((error) => Promise.reject(explainGlobAsPattern(error, query)));

      const { warning, examples: _, ...found } = outcome;
      await envFiles.read(found.matches?.map(({ path }) => resolvePath(path, machine)) ?? [], machine, signal);

      const show = (path: string) => displayPath(path, machine.workspace);
      const glob = args.target === "files" ? args.pattern : args.file_glob;
      const advice = found.total_count === 0 && (glob && globHint(glob, show(path)) || skippedHint(outcome, show));

      const hints = advice ? [advice] : [];
      if (found.truncated) hints.push(`Pass offset ${query.offset + query.limit} for more.`);
      const legacy = await legacyFilesFor(search, query, signal);
      if (legacy.length > 0) hints.push(legacyHint(legacy.map(show)));
      if (warning) hints.push(`Some files could not be searched: ${warning}`);

      return { matches: [], files: [], counts: {}, ...found, ...hints.length > 0 && { hint: hints.join(" ") } };
    },
  });
}

function explainGlobAsPattern(error: unknown, { target, pattern }: Query): unknown {
  const isInvalid = error instanceof ToolError && error.code === "invalid_arguments";
  if (!isInvalid || target === "files" || !/^\*+[./]/.test(pattern)) return error;

  return new ToolError(
    "invalid_arguments",
    'pattern: This is a glob, not a regular expression. To find files by name, add target "files".',
  );
}

/** ripgrep finds nothing for `./src/*.py`. Its way to say "from here" is a leading slash. */
function anchored(glob: string): string {
  return glob.replace(/^(!?)\.\//, "$1/");
}

function finderFor({ target, output_mode }: Query): typeof findLines {
  if (target === "files") return findFiles;
  return output_mode === "content" ? findLines : findCounts;
}

async function findFiles(search: FileSearch, query: Query, { scope, signal }: ToolContext): Promise<Found> {
  const page = new SearchPage(query);
  const glob = anchored(query.pattern);
  const outcome = await search.files(
    { path: query.path, glob, obstacle: query.obstacle },
    (path) => page.add({ path }),
    { signal },
  );

  const files = page.findings.map(({ path }) => displayPath(path, scope.machine.workspace));
  return { ...outcome, files, total_count: page.total, truncated: page.truncated };
}

async function findLines(search: FileSearch, query: Query, { scope, signal }: ToolContext): Promise<Found> {
  const { path, pattern, file_glob: glob, obstacle, context, offset, limit } = query;
  const page = new SearchPage<FoundLine>(query);
  const { unvisited, ...outcome } = await search.lines(
    { path, pattern, glob, obstacle, context, enough: offset + limit },
    collectLines(page, context),
    { signal },
  );
  page.total += unvisited;

  const matches = page.findings.map(({ path, line, content, isContext }) => {
    return {
      path: displayPath(path, scope.machine.workspace),
      line,
      content,
      ...isContext && { is_context: true as const },
    };
  });
  return { ...outcome, matches, total_count: page.total, truncated: page.truncated };
}

async function findCounts(search: FileSearch, query: Query, { scope, signal }: ToolContext): Promise<Found> {
  const page = new SearchPage<{ path: string; count: number }>(query);
  let lines = 0;

  const outcome = await search.counts(
    { path: query.path, pattern: query.pattern, glob: query.file_glob, obstacle: query.obstacle },
    (path, count) => {
      lines += count;
      page.add({ path, count });
    },
    { signal },
  );

  const counts = page.findings.map(({ path, count }) => [displayPath(path, scope.machine.workspace), count] as const);
  const found = query.output_mode === "count"
    ? { counts: Object.fromEntries(counts), total_count: lines }
    : { files: counts.map(([path]) => path), total_count: page.total };
  return { ...outcome, ...found, truncated: page.truncated };
}

/** A continuation byte after ASCII, or a leading byte with no continuation. */
const NOT_UTF8 = String.raw`(?-u)(^|[\x00-\x7F])[\x80-\xBF]|[\xC0-\xFF]([^\x80-\xBF]|$)`;

/** The files in which the pattern may have missed something, since they are searched as bytes. */
async function legacyFilesFor(search: FileSearch, query: Query, signal: AbortSignal): Promise<string[]> {
  const { target, pattern, path, file_glob: glob, obstacle } = query;
  const paths: string[] = [];

  if (target === "content" && /\P{ASCII}/u.test(pattern)) {
    await search.counts({ path, pattern: NOT_UTF8, glob, obstacle }, (found) => paths.push(found), { signal });
  }
  return paths;
}

function legacyHint(paths: readonly string[]): string {
  return `In files that are not Unicode (${paths.length}, such as ${paths[0]}), only ASCII text can match. ` +
    "Read them with read_file and their encoding, or search for an ASCII part.";
}

const LABELS = { binary: "binary", hidden: "hidden", ignored: "ignored", links: "links or special files" } as const;

/** Says how to search what was skipped, for a search that found nothing. `show` spells a path as results do. */
function skippedHint({ skipped, examples }: SearchOutcome, show: (path: string) => string): string | undefined {
  const kinds = (Object.keys(LABELS) as (keyof typeof LABELS)[]).flatMap((reason) => {
    const example = examples[reason];
    return example === undefined ? [] : `${LABELS[reason]}: ${skipped[reason]}, such as ${show(example)}`;
  });
  if (kinds.length === 0) return undefined;

  const all = examples.hidden ?? examples.ignored ? ' The glob "*" takes in all that is hidden or ignored.' : "";
  return `Some paths were skipped (${kinds.join("; ")}). To search one, pass it as path.${all}`;
}

/** Even if every character needs JSON's longest escape, this many fit a frame. */
const MAX_PAGE_CHARACTERS = 8 * MIB;

/** An estimate of the JSON keys and punctuation around one finding. */
const FINDING_OVERHEAD = 16;

/** Counts all the findings of a search, and keeps one page of them. */
class SearchPage<Finding extends { path: string; content?: string }> {
  readonly #offset: number;
  readonly #end: number;
  #characters = 0;

  readonly findings: Finding[] = [];
  total = 0;

  constructor({ offset, limit }: { offset: number; limit: number }) {
    this.#offset = offset;
    this.#end = offset + limit;
  }

  get truncated(): boolean {
    return this.total > this.#end;
  }

  /** Whether the next finding belongs to the page. */
  get isOpen(): boolean {
    return this.total >= this.#offset && this.total < this.#end;
  }

  add(finding: Finding): void {
    if (this.isOpen) this.keep(finding);
    this.total++;
  }

  /** Puts something on the page without counting it. */
  keep(finding: Finding): void {
    this.#characters += finding.path.length + (finding.content?.length ?? 0) + FINDING_OVERHEAD;
    if (this.#characters > MAX_PAGE_CHARACTERS) {
      throw new ToolError("limit_exceeded", "The results are too large for one call. Lower limit or context.");
    }
    this.findings.push(finding);
  }
}

/** Gives a function that adds matching lines to `page`, each with the lines around it. Only the matches count. */
function collectLines(page: SearchPage<FoundLine>, context: number): (line: FoundLine) => void {
  const isNear = (a: FoundLine, b: FoundLine) => a.path === b.path && Math.abs(a.line - b.line) <= context;
  let lastKept: FoundLine | undefined;
  let waiting: FoundLine[] = [];

  return (line) => {
    if (line.isContext) {
      if (lastKept && isNear(lastKept, line)) page.keep(line);
      else waiting.push(line);
      return;
    }

    if (page.isOpen) {
      for (const before of waiting.filter((earlier) => isNear(earlier, line))) page.keep(before);
    }
    lastKept = page.isOpen ? line : undefined;
    waiting = [];
    page.add(line);
  };
}
