import { type SearchOutcome, SKIP_REASONS, type SkipReason } from "./file_search.ts";
import { inBatches } from "./ripgrep_globs.ts";
import { readRipgrepLog, type RecordShape, type RipgrepLog, ripgrepRecords } from "./ripgrep_output.ts";
import { type RawPath, type SearchFolder, showRaw, sortPaths } from "./search_folder.ts";

export const COMMON_ARGS = ["--no-config", "--no-follow", "--color=never", "--null", "--with-filename", "--crlf"];

export interface Pass {
  args: readonly string[];
  shape: RecordShape;
  visit(path: RawPath, rest: string): void;
}

/** The runs of ripgrep that make up one search. What any of them cannot read is noted in `skipped`. */
export class RipgrepRunner {
  readonly folder: SearchFolder;
  readonly skipped: SkippedPaths = new SkippedPaths();

  constructor(folder: SearchFolder) {
    this.folder = folder;
    this.skipped.addProblems(folder.problems ?? []);
  }

  /** `roots` are paths below the folder. By default it is searched whole. */
  async run({ args, shape, visit }: Pass, roots: readonly string[] = [""]): Promise<RipgrepLog["skips"]> {
    const paths = roots.map((root) => `./${root}`);
    const exit = await this.folder.ripgrep([...COMMON_ARGS, ...args, "--", ...paths], ripgrepRecords(shape, visit));

    const { skips, problems } = readRipgrepLog(exit);
    this.skipped.addProblems(problems);
    return skips;
  }

  /** Searches only these files, which an earlier run has found. */
  async runOn(files: readonly RawPath[], { args, shape, visit }: Pass): Promise<void> {
    for (const { paths, filters } of inBatches(files)) {
      await this.run({
        args: [...filters, ...args],
        shape,
        visit: (path, rest) => paths.has(path) && visit(path, rest),
      });
    }
  }
}

/** As `Promise.all`, but it leaves no process running when it rejects. */
export async function waitForAll(...runs: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(runs);
  await Promise.all(runs);
}

const MAX_PROBLEMS_SHOWN = 10;

/** Collects the paths that one search skips. A path counts once, however many runs of ripgrep report it. */
export class SkippedPaths {
  readonly #reasons = new Map<RawPath, SkipReason>();
  readonly #problems = new Map<RawPath, string>();
  readonly #examples = new Map<SkipReason, RawPath>();

  has(path: RawPath): boolean {
    return this.#reasons.has(path);
  }

  /** A path that `isSecret` is counted and never named. */
  add(path: RawPath, reason: Exclude<SkipReason, "unreadable">, { isSecret = false } = {}): void {
    this.#reasons.set(path, reason);

    const example = this.#examples.get(reason);
    if (!isSecret && (example === undefined || path < example)) this.#examples.set(reason, path);
  }

  addProblems(problems: Iterable<readonly [RawPath, string]>): void {
    for (const [path, problem] of problems) {
      this.#reasons.set(path, "unreadable");
      this.#problems.getOrInsert(path, problem);
    }
  }

  /** `locate` turns a path below the folder into an absolute one. */
  outcome(locate: (path: RawPath) => string): SearchOutcome {
    const skipped = Object.fromEntries(SKIP_REASONS.map((reason) => [reason, 0])) as SearchOutcome["skipped"];
    for (const reason of this.#reasons.values()) skipped[reason]++;

    const examples = Object.fromEntries(this.#examples.entries().map(([reason, path]) => [reason, locate(path)]));
    const problems = sortPaths(this.#problems.keys()).slice(0, MAX_PROBLEMS_SHOWN)
      .map((path) => `./${showRaw(path)}: ${this.#problems.get(path)}`);

    return { skipped, examples, ...problems.length > 0 && { warning: problems.join("\n") } };
  }
}
