import type { Environment } from "./environment.ts";
import { isRecord } from "./json.ts";

/** Masking a shorter value would garble ordinary text, and give the value away by where it did so. */
const MIN_LENGTH = 6;

/** Regular expressions have a size limit, so a longer secret is searched for as a plain string. */
const MAX_PATTERN_CHARS = 2000;

/** Dummy API keys that local model servers recommend and ignore. */
const PLACEHOLDER =
  /^(ollama|lm-?studio|not[-_ ]?(needed|required)|(sk-)?no-key-required|placeholder|unused|anything)$/i;

/** A variable of the process's environment counts as a secret only if its name matches this. */
export const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIALS?|DSN|WEBHOOK|COOKIE)(_|$)/i;

/** These addresses are kept in `.env` with a platform's keys, but are not masked: models and people need them. */
const ADDRESS_NAME = /_HOME_(CHANNEL|ADDRESS)$|^EMAIL_ADDRESS$/;

interface Sources {
  /** All of `.env`. */
  secrets: Readonly<Record<string, string>>;
  env: Environment;
  /** The variables that commands and plugins are given. */
  passed: readonly string[];
}

/** Holds a runtime's secrets, and masks them in whatever people and models are shown. */
export class Secrets {
  /** Maps each encoding of each secret to the name that replaces it. */
  readonly #names = new Map<string, string>();
  #search?: { long: string[]; short: RegExp };

  constructor({ secrets, env, passed }: Sources) {
    const fromEnv = Object.entries(env).filter(([name]) => SECRET_NAME.test(name) || passed.includes(name));
    const fromFile = Object.entries(secrets).filter(([name]) => !ADDRESS_NAME.test(name));
    for (const [name, value] of [...fromEnv, ...fromFile]) this.add(name, value);
  }

  add(name: string, value: string): void {
    if (value.length < MIN_LENGTH || PLACEHOLDER.test(value)) return;

    const inUrl = encodeURIComponent(value.toWellFormed());
    const encodings = [value, JSON.stringify(value).slice(1, -1), inUrl, ...base64Forms(value)];
    for (const encoding of encodings) this.#names.set(encoding, name);
    this.#search = undefined;
  }

  /** A copy of text or of JSON data, with `[secret NAME]` for each secret in it. */
  mask<Value>(value: Value): Value {
    return this.#names.size === 0 ? value : this.#maskData(value) as Value;
  }

  #maskData(value: unknown): unknown {
    if (typeof value === "string") return this.#maskText(value);
    if (Array.isArray(value)) return value.map((item) => this.#maskData(item));
    if (!isRecord(value)) return value;

    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.#maskText(key), this.#maskData(item)]));
  }

  #maskText(text: string): string {
    const { long, short } = this.#search ??= compileSearch([...this.#names.keys()]);
    const label = (found: string) => `[secret ${this.#names.get(found)}]`;

    return long.reduce((masked, encoding) => masked.replaceAll(encoding, label), text).replace(short, label);
  }
}

/**
 * The base64 forms of a value: alone, and inside other data at each of the three byte offsets. The latter omit the edge
 * characters, which depend on the surrounding data.
 */
function base64Forms(value: string): string[] {
  const encoded = (text: string) => new TextEncoder().encode(text).toBase64();
  const inside = [0, 1, 2].map((offset) =>
    encoded(" ".repeat(offset) + value).replace(/.=+$/, "").slice(offset && offset + 1)
  );

  return [encoded(value).replaceAll("=", ""), ...inside];
}

/** Puts the longest first, because one secret may be a prefix of another. */
function compileSearch(encodings: string[]): { long: string[]; short: RegExp } {
  const sorted = encodings.sort((a, b) => b.length - a.length);
  const { long = [], short } = Object.groupBy(sorted, ({ length }) => length > MAX_PATTERN_CHARS ? "long" : "short");

  return { long, short: new RegExp(short?.map(RegExp.escape).join("|") ?? "(?!)", "g") };
}
