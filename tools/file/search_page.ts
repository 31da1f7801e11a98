import type { FoundLine } from "../../backends/machine/files/search/file_search.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";

/** Even if every character needs JSON's longest escape, this many fit a frame. */
const MAX_PAGE_CHARACTERS = 8 * MIB;

/** Stands for the names and punctuation around one finding. */
const FINDING_OVERHEAD = 16;

/** Counts all the findings of a search, and keeps one page of them. */
export class SearchPage<Finding extends { path: string; content?: string }> {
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
export function collectLines(page: SearchPage<FoundLine>, context: number): (line: FoundLine) => void {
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
