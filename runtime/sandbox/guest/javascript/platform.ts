/**
 * The work that V8 does for QuickJS. These functions keep nothing of a run, which a rewind would not reach, and they
 * take and give plain data.
 */

import type { Answer } from "./prelude/natives.ts";

// deno-lint-ignore-file no-node-globals -- the global loads on first use, and an import would load at every boot.

const URL_PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;

export type UrlParts = Record<typeof URL_PARTS[number], string>;
export type Platform = ReturnType<typeof functionsOf>;

/** The native behind the prelude's `ask`. Bytes, if there are any, are the function's first argument. */
export function platformNative(): (name: string, json: string, bytes?: ArrayBuffer) => string | ArrayBuffer {
  const functions = new Map(Object.entries(functionsOf(new IntlFormats())));

  return (name, json, bytes) => {
    try {
      const args = bytes ? [new Uint8Array(bytes), ...JSON.parse(json)] : JSON.parse(json);
      const value: unknown = Reflect.apply(functions.get(name)!, undefined, args);
      return value instanceof Uint8Array ? new Uint8Array(value).buffer : JSON.stringify({ value } satisfies Answer);
    } catch (error) {
      const { name, message, code } = Object(error);
      return JSON.stringify({ error: { name, message, code } } satisfies Answer);
    }
  };
}

function functionsOf(formats: IntlFormats) {
  return {
    parseUrl(text: string, base: string | null): UrlParts | null {
      const url = URL.parse(text, base ?? undefined);
      return url && partsOf(url);
    },
    changeUrl: (href: string, part: string, value: string) => partsOf(Object.assign(new URL(href), { [part]: value })),
    parseQuery: (query: string) => Array.from(new URLSearchParams(query)),
    spellQuery: (pairs: string[][]) => String(new URLSearchParams(pairs)),

    encodingOf: (label: string) => new TextDecoder(label).encoding,
    encodeText: (text: string): Uint8Array => new TextEncoder().encode(text),
    decodeText: (bytes: Uint8Array, label: string, options: TextDecoderOptions) =>
      new TextDecoder(label, options).decode(bytes),
    toBuffer: (text: string, encoding: string): Uint8Array => Buffer.from(text, encoding as "utf8"),
    fromBuffer: (bytes: Uint8Array, encoding: string) => Buffer.from(bytes).toString(encoding as "utf8"),
    atob: (text: string) => atob(text),
    btoa: (text: string) => btoa(text),

    randomBytes: (length: number): Uint8Array => crypto.getRandomValues(new Uint8Array(length)),

    intl: formats.use,
    dateToLocale: (time: number, method: "toLocaleString", locales: string[], options: object) =>
      new Date(time)[method](locales, options),
  };
}

function partsOf(url: URL): UrlParts {
  return Object.fromEntries(URL_PARTS.map((part) => [part, url[part]])) as UrlParts;
}

const MAX_KEPT = 64;

/** A kind of `Intl` object, and the arguments of its constructor. */
export type IntlRecipe = [kind: string, locales: string[], options: object];

/** V8's `Intl` objects. They are slow to make and never change, so they are kept from one use to the next. */
class IntlFormats {
  readonly #kept = new Map<string, Record<string, (...args: unknown[]) => unknown>>();

  use = (recipe: IntlRecipe, method: string, args: unknown[]): unknown => {
    const key = JSON.stringify(recipe);

    if (!this.#kept.has(key)) {
      const [kind, ...settings] = recipe;
      if (this.#kept.size >= MAX_KEPT) this.#kept.clear();
      this.#kept.set(key, Reflect.construct(Reflect.get(Intl, kind), settings));
    }

    const result = this.#kept.get(key)![method]!(...args);
    return method === "segment" ? Array.from(result as Intl.Segments, withoutInput) : result;
  };
}

/** Each segment holds the whole text, which as JSON would be repeated. */
function withoutInput({ segment, index, isWordLike }: Intl.SegmentData): object {
  return { segment, index, isWordLike };
}
