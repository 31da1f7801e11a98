/** `Intl`, and the methods of numbers, dates and strings that depend on a locale. V8 does the work. */

import type { IntlSpec } from "../../platform.ts";
import { define } from "../built_ins.ts";
import { callPlatform } from "../call_platform.ts";

type Locales = string | string[] | undefined;
type Segment = Omit<Intl.SegmentData, "input">;
type Convert = (value: unknown) => unknown;

/** In the default collation, such text sorts by its `sortKey`. That saves a sort most of its calls to V8. */
const PLAIN_TEXT = /^[\w ./-]*$/;

const FORMATTING = ["format", "formatToParts"];
const RANGES = ["formatRange", "formatRangeToParts"];

class Locale {
  readonly #tag: string;

  constructor(given: unknown, options: object = {}) {
    const { tag, ...parts } = callPlatform("describeLocale", String(given), options);
    this.#tag = tag as string;
    define(this, parts);
  }

  maximize(): Locale {
    return new Locale(callPlatform("describeLocale", this.#tag, {}, "maximize").tag);
  }

  minimize(): Locale {
    return new Locale(callPlatform("describeLocale", this.#tag, {}, "minimize").tag);
  }

  toString(): string {
    return this.#tag;
  }
}

export const Intl = {
  getCanonicalLocales: (locales?: Locales) => callPlatform("canonicalLocales", tagsOf(locales)),
  supportedValuesOf: (key: "timeZone") => callPlatform("supportedValues", key),
  Locale,
  Collator: intlClass("Collator", ["compare"], String),
  DateTimeFormat: intlClass("DateTimeFormat", [...FORMATTING, ...RANGES], encodeTime),
  DisplayNames: intlClass("DisplayNames", ["of"], String),
  DurationFormat: intlClass("DurationFormat", FORMATTING, (duration) => duration),
  ListFormat: intlClass("ListFormat", FORMATTING, (list) => Array.from(list as Iterable<string>)),
  NumberFormat: intlClass("NumberFormat", [...FORMATTING, ...RANGES], encodeNumber),
  PluralRules: intlClass("PluralRules", ["select"], encodeNumber),
  RelativeTimeFormat: intlClass("RelativeTimeFormat", FORMATTING, encodeNumber),
  Segmenter: intlClass("Segmenter", ["segment"], String),
};

for (const { prototype } of [Number, BigInt]) {
  define(prototype, {
    toLocaleString(this: number | bigint, locales?: Locales, options?: object) {
      return callPlatform("intl", specOf("NumberFormat", locales, options), "format", [encodeNumber(this.valueOf())]);
    },
  });
}

for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  define(Date.prototype, {
    [method](this: Date, locales: Locales = [], options = {}) {
      if (Number.isNaN(this.getTime())) return "Invalid Date";
      return callPlatform("dateToLocale", this.getTime(), method as "toLocaleString", tagsOf(locales), options);
    },
  });
}

// QuickJS does not pass the arguments on to the items.
for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
  define(prototype, {
    toLocaleString(this: (number | null)[], locales?: Locales, options?: object) {
      return Array.from(this, (item) => item?.toLocaleString(locales, options)).join(",");
    },
  });
}

for (const method of ["toLocaleLowerCase", "toLocaleUpperCase"] as const) {
  const withoutLocale = String.prototype[method];

  define(String.prototype, {
    [method](this: string, locales?: Locales) {
      if (locales === undefined) return withoutLocale.call(this);
      return callPlatform("changeCase", String(this), method as "toLocaleLowerCase", tagsOf(locales));
    },
  });
}

define(String.prototype, {
  localeCompare(this: string, other: unknown, locales?: Locales, options?: object) {
    const [a, b] = [String(this), String(other)];

    if (locales === undefined && options === undefined && PLAIN_TEXT.test(a + b)) {
      const [keyA, keyB] = [sortKey(a), sortKey(b)];
      if (keyA !== keyB) return keyA < keyB ? -1 : 1;
      if (a === b) return 0;
    }
    return callPlatform("intl", specOf("Collator", locales, options), "compare", [a, b]);
  },
});

/**
 * Makes a constructor that also works without `new`. Its methods work when detached from the object, as `compare` must.
 */
function intlClass(kind: string, methods: string[], convert: Convert): (locales?: Locales, options?: object) => object {
  function Format(locales?: Locales, options?: object): object {
    const spec = specOf(kind, locales, options);
    const resolved = callPlatform("intl", spec, "resolvedOptions", []) as object;
    const format = Object.create(Format.prototype);

    // A format keeps its zone if the script changes `TZ` later.
    if ("timeZone" in resolved) Object.assign(spec[2], { timeZone: resolved.timeZone });

    define(format, { resolvedOptions: () => ({ ...resolved }) });
    for (const method of methods) {
      const takesTwo = kind === "Collator" || kind === "RelativeTimeFormat" || RANGES.includes(method);
      const use = (a: unknown, b: unknown) => {
        const result = callPlatform("intl", spec, method, (takesTwo ? [a, b] : [a]).map(convert));
        return method === "segment" ? withInput(result as Segment[], String(a)) : result;
      };
      define(format, { [method]: use });
    }
    return format;
  }
  define(Format, {
    supportedLocalesOf: (locales?: Locales, options?: object) =>
      callPlatform("supportedLocales", specOf(kind, locales, options)),
  });
  return Object.defineProperty(Format, "name", { value: kind });
}

function withInput(segments: Segment[], input: string): object[] {
  return segments.map(({ segment, index, ...rest }) => ({ segment, index, input, ...rest }));
}

/** An underscore sorts between a space and a hyphen, where "!" is in ASCII. */
function sortKey(text: string): string {
  return text.toLowerCase().replaceAll("_", "!");
}

function specOf(kind: string, locales: Locales = [], options: object = {}): IntlSpec {
  return [kind, tagsOf(locales), { ...options }];
}

function tagsOf(locales: Locales = []): string[] {
  return [locales].flat().map(String);
}

/** Numbers are sent as text, which `Intl` reads exactly and which JSON can hold even for NaN and big integers. */
function encodeNumber(value: unknown): string {
  if (Object.is(value, -0)) return "-0";
  return String(typeof value === "bigint" || typeof value === "string" ? value : Number(value));
}

/** Given no date, V8 would read a clock that is not recorded. */
function encodeTime(date: unknown = Date.now()): string {
  return String(Number(date));
}
