/** `Intl`, and the methods of numbers, dates and strings that depend on a locale. V8 does the work. */

import type { IntlRecipe } from "../../platform.ts";
import { define } from "../built_ins.ts";
import { ask } from "../call_platform.ts";

type Locales = string | string[] | undefined;
type Convert = (value: unknown) => unknown;

/** In the default collation these sort by their `sortKey`. That spares a sort most of its trips to V8. */
const PLAIN_TEXT = /^[\w ./-]*$/;

const FORMATTING = ["format", "formatToParts"];
const RANGES = ["formatRange", "formatRangeToParts"];

export const Intl = {
  Collator: intlClass("Collator", ["compare"], String),
  DateTimeFormat: intlClass("DateTimeFormat", [...FORMATTING, ...RANGES], spellTime),
  DisplayNames: intlClass("DisplayNames", ["of"], String),
  ListFormat: intlClass("ListFormat", FORMATTING, (list) => Array.from(list as Iterable<string>)),
  NumberFormat: intlClass("NumberFormat", [...FORMATTING, ...RANGES], spellNumber),
  PluralRules: intlClass("PluralRules", ["select"], spellNumber),
  RelativeTimeFormat: intlClass("RelativeTimeFormat", FORMATTING, spellNumber),
  Segmenter: intlClass("Segmenter", ["segment"], String),
};

for (const { prototype } of [Number, BigInt]) {
  define(prototype, {
    toLocaleString(this: number | bigint, locales?: Locales, options?: object) {
      return ask("intl", recipeOf("NumberFormat", locales, options), "format", [spellNumber(this.valueOf())]);
    },
  });
}

for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  define(Date.prototype, {
    [method](this: Date, locales: Locales = [], options = {}) {
      if (Number.isNaN(this.getTime())) return "Invalid Date";
      return ask("dateToLocale", this.getTime(), method as "toLocaleString", [locales].flat(), options);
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
    return ask("intl", recipeOf("Collator", locales, options), "compare", [a, b]);
  },
});

/** A constructor that also works without `new`, and whose methods work apart from their object, as `compare` must. */
function intlClass(kind: string, methods: string[], convert: Convert): (locales?: Locales, options?: object) => object {
  function Format(locales?: Locales, options?: object): object {
    const recipe = recipeOf(kind, locales, options);
    const resolved = ask("intl", recipe, "resolvedOptions", []) as object;
    const format = Object.create(Format.prototype);

    define(format, { resolvedOptions: () => ({ ...resolved }) });
    for (const method of methods) {
      const takesTwo = kind === "Collator" || kind === "RelativeTimeFormat" || RANGES.includes(method);
      const use = (a: unknown, b: unknown) => ask("intl", recipe, method, (takesTwo ? [a, b] : [a]).map(convert));
      define(format, { [method]: use });
    }
    return format;
  }
  return Object.defineProperty(Format, "name", { value: kind });
}

/** An underscore sorts between a space and a hyphen, where "!" is in ASCII. */
function sortKey(text: string): string {
  return text.toLowerCase().replaceAll("_", "!");
}

function recipeOf(kind: string, locales: Locales = [], options: object = {}): IntlRecipe {
  return [kind, [locales].flat(), { ...options }];
}

/** As text, which `Intl` reads exactly, and which JSON can hold even for NaN and big integers. */
function spellNumber(value: unknown): string {
  if (Object.is(value, -0)) return "-0";
  return String(typeof value === "bigint" || typeof value === "string" ? value : Number(value));
}

/** Given no date, V8 would read a clock that is not recorded. */
function spellTime(date: unknown = Date.now()): string {
  return String(Number(date));
}
