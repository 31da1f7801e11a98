/** Finds what `JSON.stringify` would lose or change in a value. */

const { getPrototypeOf, keys, is, prototype: PLAIN } = Object;
const { isArray } = Array;
const { toString } = PLAIN;

/** Most data is shallow, so only the objects below this depth are checked for cycles. */
const SHALLOW = 12;

const HINTS: Record<string, string> = {
  Promise: "`await` is missing",
  Set: "Write [...set]",
  Map: "Write Object.fromEntries(map)",
  Error: "Use its message",
  RegExp: "Use its source",
  Uint8Array: "Write Array.from(bytes), or encode the bytes as text",
};

export class JsonCheck {
  /** Whether there is a `Date`, or another object that JSON holds by its `toJSON` or by its fields. */
  isConverted = false;
  /** Whether there is a `bigint`, a -0, or a float that would be written like an integer beyond 2^53. */
  hasSpecialNumber = false;
  #ancestors?: Set<object>;

  /** Describes the first part that JSON cannot hold, starting with its path. `undefined` counts as an absent value. */
  problemIn(value: unknown, depth = 0): string | undefined {
    switch (typeof value) {
      case "object":
        return value === null ? undefined : this.#inObject(value, depth);
      case "number":
        if (value > -9e15 && value < 9e15 && (value !== 0 || is(value, 0))) return undefined;
        this.hasSpecialNumber = true;
        return Number.isFinite(value) ? undefined : notJson(String(value));
      case "bigint":
        this.hasSpecialNumber = true;
        return undefined;
      case "function":
      case "symbol":
        return notJson(`a ${typeof value}`);
      default:
        return undefined;
    }
  }

  #inObject(value: object, depth: number): string | undefined {
    if (depth < SHALLOW) return this.#inContents(value, depth + 1);

    const ancestors = this.#ancestors ??= new Set();
    if (ancestors.has(value)) throw new TypeError("the data contains itself");

    ancestors.add(value);
    const problem = this.#inContents(value, depth + 1);
    ancestors.delete(value);
    return problem;
  }

  #inContents(value: object, depth: number): string | undefined {
    if (isArray(value)) {
      for (let at = 0; at < value.length; at++) {
        const problem = this.problemIn(value[at], depth);
        if (problem) return `[${at}]${problem}`;
      }
      return undefined;
    }

    const prototype = getPrototypeOf(value);
    const isPlain = prototype === PLAIN || prototype === null;
    if (!isPlain && value instanceof Promise) return notJson("a Promise", HINTS.Promise);

    const fields = value as Record<string, unknown>;
    if (typeof fields.toJSON === "function") {
      this.isConverted = true;
      const converted = fields.toJSON();
      if (converted === null && value instanceof Date) return notJson("an invalid Date");
      if (converted !== value) return this.problemIn(converted, depth);
    }

    const names = keys(value);
    if (!isPlain) {
      // Built-in objects, and instances with only private fields, keep their data where JSON does not look.
      const kind = toString.call(value).slice("[object ".length, -1);
      if (kind !== "Object" || names.length === 0) {
        return notJson(`an instance of ${prototype.constructor?.name || kind}`, HINTS[kind]);
      }
      this.isConverted = true;
    }

    for (let at = 0; at < names.length; at++) {
      const field = fields[names[at]!];
      const problem = typeof field !== "string" && this.problemIn(field, depth);
      if (problem) return `.${names[at]}${problem}`;
    }
    return undefined;
  }
}

function notJson(what: string, hint?: string): string {
  return ` is ${what}, which is not JSON data${hint ? `. ${hint}` : ""}`;
}
