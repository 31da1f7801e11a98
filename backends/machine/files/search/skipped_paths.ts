import { type SearchOutcome, SKIP_REASONS, type SkipReason } from "./file_search.ts";
import { type RawPath, showRaw, sortPaths } from "./search_folder.ts";

const MAX_PROBLEMS_SHOWN = 10;

/** Collects what one search leaves out. A path counts once, however many runs of ripgrep tell of it. */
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
