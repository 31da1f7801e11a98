import type { UrlParts } from "../../platform.ts";
import { callPlatform } from "../call_platform.ts";
import { util } from "../natives.ts";
import { INSPECT, showAs } from "../node/inspection.ts";

type Pair = [name: string, value: string];

/** The method that a URL calls to set the query of its `searchParams`, and to subscribe to their changes. */
const LINK = Symbol("link");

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
    return callPlatform("formatQuery", this.#pairs);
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
  if (typeof init !== "object") return callPlatform("parseQuery", String(init));

  const entries = Symbol.iterator in init ? Array.from(init as Iterable<unknown[]>) : Object.entries(init);
  return entries.map((entry) => {
    if (entry.length !== 2) throw new TypeError("Each query pair must be an iterable [name, value] tuple");
    return [String(entry[0]), String(entry[1])];
  });
}

function matching(name: unknown, value?: unknown): (pair: Pair) => boolean {
  return (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));
}

export class URL {
  #parts: UrlParts;
  #searchParams?: URLSearchParams;

  constructor(input: unknown, base?: unknown) {
    const parts = parse(input, base);
    if (!parts) throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: String(input) });
    this.#parts = parts;
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return parse(input, base) !== null;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  static {
    for (const part of Object.keys(parse("about:blank")!) as (keyof UrlParts)[]) {
      Object.defineProperty(this.prototype, part, {
        configurable: true,
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value: unknown) {
          this.#change(part, String(value));
          if (this.#searchParams) this.#link(this.#searchParams);
        },
      });
    }
  }

  get searchParams(): URLSearchParams {
    if (!this.#searchParams) this.#link(this.#searchParams = new URLSearchParams());
    return this.#searchParams;
  }

  toString(): string {
    return this.#parts.href;
  }

  toJSON(): string {
    return this.#parts.href;
  }

  [INSPECT](): object {
    const { hash, ...parts } = this.#parts;
    return showAs("URL", { ...parts, searchParams: this.searchParams, hash });
  }

  #link(params: URLSearchParams): void {
    params[LINK](this.#parts.search, (query) => this.#change("search", query));
  }

  #change(part: string, value: string): void {
    this.#parts = callPlatform("changeUrl", this.#parts.href, part, value);
  }
}

function parse(input: unknown, base?: unknown): UrlParts | null {
  return callPlatform("parseUrl", String(input), base === undefined ? null : String(base));
}
