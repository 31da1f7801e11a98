/** What a node inherits from the nodes around it. */
export interface WalkContext {
  /** The text that the node's positions refer to. */
  source: string;
  stdin?: string;
  readsFile?: boolean;
  inBulk?: boolean;
  inLoop?: boolean;
  /** It runs beside its parent, in a pipeline or in the background. */
  forks?: boolean;
  /** The functions whose bodies are being walked. */
  functions?: readonly string[];
  /** The node comes from a script that did not parse, so its own syntax errors are not reported again. */
  salvaged?: boolean;
}

const MAX_LENGTH = 500_000;
const MAX_DEPTH = 150;
const MAX_WORK = 4_000_000;

// The parser's time grows faster than the number of these.
const MAX_HERE_DOCUMENTS = 5000;
const MAX_OPEN_BRACKETS = 1000;

/** Work is counted in characters. Each node and word costs as much as this many, on top of its own. */
const ITEM_COST = 40;

/** Limits the work of a walk. Exceeding a limit throws a `RangeError`, as a stack overflow does. */
export class Budget {
  #work = 0;
  #depth = 0;

  /** Call this before parsing code. */
  checkSize(code: string): void {
    if (code.length > MAX_LENGTH) throw new RangeError("The command is too long to parse.");
    if (code.split("<<").length > MAX_HERE_DOCUMENTS) throw new RangeError("The command has too many here-documents.");

    let open = 0;
    for (const [bracket] of code.matchAll(/[()]/g)) {
      open = Math.max(0, open + (bracket === "(" ? 1 : -1));
      if (open > MAX_OPEN_BRACKETS) throw new RangeError("The command is nested too deeply to parse.");
    }
  }

  spend(characters: number): void {
    this.#work += ITEM_COST + characters;
    if (this.#work > MAX_WORK) throw new RangeError("The command is too large to follow.");
  }

  descend<Result>(walk: () => Result): Result {
    if (++this.#depth > MAX_DEPTH) throw new RangeError("The command is nested too deeply to follow.");

    const result = walk();
    this.#depth--;
    return result;
  }
}
