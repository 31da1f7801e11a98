/** `JSON.rawJSON`. QuickJS writes a placeholder for each such value, and that is replaced in its output. */

import { define } from "../built_ins.ts";

type Replacer = (this: unknown, key: string, value: unknown) => unknown;

const PLACEHOLDER = /"\\u0000rawJSON\\u0000(\d+)"/g;
const { stringify } = JSON;

/** The `JSON.stringify` that is under way. */
let current: { texts: string[]; hasReplacer: boolean } | undefined;

class RawJson {
  constructor(text: string) {
    Object.freeze(Object.assign(this, { rawJSON: text }));
  }

  /** A replacer must see the value itself. */
  toJSON(): unknown {
    if (!current) throw new TypeError("Only JSON.stringify can write a JSON.rawJSON value. Use a bigint instead.");
    return current.hasReplacer ? this : withPlaceholder(this);
  }
}

function withPlaceholder(value: unknown): unknown {
  return value instanceof RawJson ? `\0rawJSON\0${current!.texts.push(Reflect.get(value, "rawJSON")) - 1}` : value;
}

define(JSON, {
  isRawJSON: (value: unknown) => value instanceof RawJson,

  rawJSON(given: unknown): object {
    const text = `${given}`;
    if (/^[\s[{]|\s$/.test(text)) throw new SyntaxError("Invalid value for JSON.rawJSON");

    JSON.parse(text);
    return new RawJson(text);
  },

  stringify(value: unknown, replacer?: Replacer, space?: string): string {
    const outer = current;
    const { texts, hasReplacer } = current = { texts: [] as string[], hasReplacer: typeof replacer === "function" };

    function replace(this: unknown, key: string, value: unknown): unknown {
      return withPlaceholder(replacer!.call(this, key, value));
    }

    try {
      const json = stringify(value, hasReplacer ? replace : replacer, space);
      return texts.length > 0 ? json.replace(PLACEHOLDER, (_, index) => texts[index]!) : json;
    } finally {
      current = outer;
    }
  },
});
