/**
 * The functions that V8 runs on behalf of QuickJS. They take and return plain data. A rewind would not reset state that
 * they kept from a run, so only `crypto_state.ts` and the time zone keep any, and both are reset for each run.
 */

import { escapeBytes, escapePath, unescapeBytes } from "../../../lib/escaped_bytes.ts";
import { dateZone } from "../date_zone.ts";
import { compileFile } from "./compile_file.ts";
import { cryptoFunctions } from "./crypto_state.ts";
import { nodeFunctions } from "./node_functions.ts";
import type { Answer } from "./prelude/natives.ts";
import { textParsers } from "./text_parsers.ts";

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

const LOCALE_PARTS = "baseName language script region calendar caseFirst collation hourCycle numberingSystem numeric"
  .split(" ");

export type UrlParts = Record<typeof URL_PARTS[number], string>;
export type Platform = ReturnType<typeof functionsOf>;

/** The native function behind the prelude's `callPlatform`. `bytes`, if given, is the function's first argument. */
export function platformNative(): (name: string, json: string, bytes?: ArrayBuffer) => string | ArrayBuffer {
  const functions = new Map(Object.entries(functionsOf(new IntlFormats())));

  return (name, json, bytes) => {
    try {
      const args = bytes ? [new Uint8Array(bytes), ...JSON.parse(json)] : JSON.parse(json);
      const value: unknown = Reflect.apply(functions.get(name)!, undefined, args);
      return value instanceof Uint8Array ? new Uint8Array(value).buffer : JSON.stringify({ value } satisfies Answer);
    } catch (error) {
      const { name, message, code, errno } = Object(error);
      return JSON.stringify({ error: { name, message, code, errno } } satisfies Answer);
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
    formatQuery: (pairs: string[][]) => String(new URLSearchParams(pairs)),

    encodingOf: (label: string) => new TextDecoder(label).encoding,
    encodeText: (text: string): Uint8Array => new TextEncoder().encode(text),
    decodeText: (bytes: Uint8Array, label: string, options: TextDecoderOptions) =>
      new TextDecoder(label, options).decode(bytes),
    toBuffer: (text: string, encoding: string): Uint8Array => Buffer.from(text, encoding as "utf8"),
    fromBuffer: (bytes: Uint8Array, encoding: string) => Buffer.from(bytes).toString(encoding as "utf8"),
    escapeBytes,
    escapePath,
    unescapeBytes,
    atob: (text: string) => atob(text),
    btoa: (text: string) => btoa(text),

    randomBytes: (length: number): Uint8Array => crypto.getRandomValues(new Uint8Array(length)),

    ...nodeFunctions,
    ...cryptoFunctions,
    ...textParsers,
    compileFile,

    setTimeZone: (variable: string | null) => dateZone.change(variable),
    intl: formats.use,
    canonicalLocales: (locales: string[]) => Intl.getCanonicalLocales(locales),
    supportedValues: (key: "timeZone") => Intl.supportedValuesOf(key),
    supportedLocales: ([kind, ...settings]: IntlSpec): string[] =>
      Reflect.get(Intl, kind).supportedLocalesOf(...settings),
    changeCase: (text: string, method: "toLocaleLowerCase", locales: string[]) => text[method](locales),
    describeLocale(tag: string, options: object, change?: "maximize" | "minimize"): Record<string, unknown> {
      const given = new Intl.Locale(tag, options);
      const locale = change ? given[change]() : given;
      return {
        tag: String(locale),
        ...Object.fromEntries(LOCALE_PARTS.map((part) => [part, Reflect.get(locale, part)])),
      };
    },
    dateToLocale: (time: number, method: "toLocaleString", locales: string[], options: object) =>
      new Date(time)[method](locales, options),
  };
}

function partsOf(url: URL): UrlParts {
  return Object.fromEntries(URL_PARTS.map((part) => [part, url[part]])) as UrlParts;
}

const MAX_CACHED = 64;

/** A kind of `Intl` object, and the arguments of its constructor. */
export type IntlSpec = [kind: string, locales: string[], options: object];

/** Caches V8's `Intl` objects, which are slow to create and immutable. */
class IntlFormats {
  readonly #cache = new Map<string, Record<string, (...args: unknown[]) => unknown>>();

  use = (spec: IntlSpec, method: string, args: unknown[]): unknown => {
    const key = JSON.stringify(spec) + dateZone.name;

    if (!this.#cache.has(key)) {
      const [kind, ...settings] = spec;
      if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
      this.#cache.set(key, Reflect.construct(Reflect.get(Intl, kind), settings));
    }

    const result = this.#cache.get(key)![method]!(...args);
    return method === "segment" ? Array.from(result as Intl.Segments, withoutInput) : result;
  };
}

/** Each segment refers to the whole input, which JSON would repeat for every segment. */
function withoutInput({ segment, index, isWordLike }: Intl.SegmentData): object {
  return { segment, index, isWordLike };
}
