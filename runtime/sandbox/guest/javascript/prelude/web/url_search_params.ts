import { ask } from "../ask.ts";
import { util } from "../natives.ts";
import { INSPECT } from "../node/inspection.ts";

type Pair = [name: string, value: string];

/** The method by which a URL gives its parameters their query, and hears of changes to them. */
export const LINK = Symbol("link");

export class URLSearchParams {
  #pairs: Pair[];
  #onChange?: (query: string) => void;

  constructor(init: unknown = "") {
    this.#pairs = pairsOf(init ?? "");
  }

  get size(): number {
    return this.#pairs.length;
  }

  get(name: unknown): string | null {
    return this.#pairs.find(matching(name))?.[1] ?? null;
  }

  getAll(name: unknown): string[] {
    return this.#pairs.filter(matching(name)).map(([, value]) => value);
  }

  has(name: unknown, value?: unknown): boolean {
    return this.#pairs.some(matching(name, value));
  }

  append(name: unknown, value: unknown): void {
    this.#update([...this.#pairs, [String(name), String(value)]]);
  }

  set(name: unknown, value: unknown): void {
    const first = this.#pairs.find(matching(name));
    if (!first) return this.append(name, value);

    first[1] = String(value);
    this.#update(this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]));
  }

  delete(name: unknown, value?: unknown): void {
    const matches = matching(name, value);
    this.#update(this.#pairs.filter((pair) => !matches(pair)));
  }

  sort(): void {
    this.#update(this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  forEach(callback: (value: string, name: string, params: this) => void, self?: unknown): void {
    for (const [name, value] of this.#pairs) callback.call(self, value, name, this);
  }

  keys(): Iterator<string> {
    return this.#pairs.map(([name]) => name).values();
  }

  values(): Iterator<string> {
    return this.#pairs.map(([, value]) => value).values();
  }

  entries(): Iterator<Pair> {
    return this.#pairs.map((pair): Pair => [...pair]).values();
  }

  toString(): string {
    return ask("spellQuery", this.#pairs);
  }

  [Symbol.iterator](): Iterator<Pair> {
    return this.entries();
  }

  [INSPECT](): string {
    const shown = this.#pairs.map((pair) => pair.map((text) => util.inspect(text)).join(" => "));
    return shown.length === 0 ? "URLSearchParams {}" : `URLSearchParams { ${shown.join(", ")} }`;
  }

  [LINK](query: string, onChange: (query: string) => void): void {
    this.#pairs = pairsOf(query);
    this.#onChange = onChange;
  }

  #update(pairs: Pair[]): void {
    this.#pairs = pairs;
    this.#onChange?.(this.toString());
  }
}

function pairsOf(init: NonNullable<unknown>): Pair[] {
  if (typeof init !== "object") return ask("parseQuery", String(init));

  const entries = Symbol.iterator in init ? Array.from(init as Iterable<unknown[]>) : Object.entries(init);
  return entries.map((entry) => {
    if (entry.length !== 2) throw new TypeError("Each query pair must be an iterable [name, value] tuple");
    return [String(entry[0]), String(entry[1])];
  });
}

function matching(name: unknown, value?: unknown): (pair: Pair) => boolean {
  return (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));
}
