import type { UrlParts } from "../../platform.ts";
import { ask } from "../ask.ts";
import { INSPECT, showAs } from "../node/inspection.ts";
import { LINK, URLSearchParams } from "./url_search_params.ts";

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
    this.#parts = ask("changeUrl", this.#parts.href, part, value);
  }
}

function parse(input: unknown, base?: unknown): UrlParts | null {
  return ask("parseUrl", String(input), base === undefined ? null : String(base));
}
