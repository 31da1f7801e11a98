/** Gives out type names that are identifiers in any language, and differ even where their hints do not. */
export class TypeNames {
  readonly #prefix: string;
  readonly #taken: Set<string>;

  constructor(prefix: string, taken: Iterable<string> = []) {
    this.#prefix = prefix;
    this.#taken = new Set(taken);
  }

  claim(hint: string): string {
    const words = hint.match(/[A-Za-z0-9]+/g) ?? ["unnamed"];
    const stem = this.#prefix + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");

    let name = stem;
    for (let number = 2; this.#taken.has(name); number++) name = `${stem}_${number}`;

    this.#taken.add(name);
    return name;
  }
}
