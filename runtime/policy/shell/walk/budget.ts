const MAX_DEPTH = 150;
const MAX_WORK = 4_000_000;

/** Work is counted in characters. Each node and word costs as much as this many, on top of its own. */
const ITEM_COST = 40;

/** Bounds a walk, whatever its input. Running out throws a `RangeError`, as running out of stack does. */
export class Budget {
  #work = 0;
  #depth = 0;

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
