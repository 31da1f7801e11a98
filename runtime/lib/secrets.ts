import type { Environment } from "./environment.ts";
import { isRecord } from "./json.ts";

/** Masking a shorter value would garble ordinary text, and give the value away by where it did so. */
const MIN_LENGTH = 6;

/** A regular expression cannot hold text of any length, so a longer spelling is searched for by itself. */
const MAX_PATTERN_CHARS = 2000;

/** What local model servers tell people to give for a key that they ignore. */
const PLACEHOLDER =
  /^(ollama|lm-?studio|not[-_ ]?(needed|required)|(sk-)?no-key-required|placeholder|unused|anything)$/i;

/** In the process's environment, only such names are taken for secrets. */
export const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIALS?|DSN|WEBHOOK|COOKIE)(_|$)/i;

/** Kept in `.env` beside a platform's keys, but a model and a person must be able to read them. */
const ADDRESS_NAME = /_HOME_(CHANNEL|ADDRESS)$|^EMAIL_ADDRESS$/;

interface Sources {
  /** All of `.env`. */
  secrets: Readonly<Record<string, string>>;
  env: Environment;
  /** The variables that commands and plugins are given. */
  passed: readonly string[];
}

/** The secrets that a runtime holds, and the means to keep them out of what people and models are shown. */
export class Secrets {
  /** Each spelling of each secret, and the name that takes its place. */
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
    const spellings = [value, JSON.stringify(value).slice(1, -1), inUrl, ...inBase64(value)];
    for (const spelling of spellings) this.#names.set(spelling, name);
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
    const { long, short } = this.#search ??= searchFor([...this.#names.keys()]);
    const label = (found: string) => `[secret ${this.#names.get(found)}]`;

    return long.reduce((masked, spelling) => masked.replaceAll(spelling, label), text).replace(short, label);
  }
}

/** By itself; and inside other data, at each of the three offsets, less the characters that it shares with that. */
function inBase64(value: string): string[] {
  const encoded = (text: string) => new TextEncoder().encode(text).toBase64();
  const inside = [0, 1, 2].map((offset) =>
    encoded(" ".repeat(offset) + value).replace(/.=+$/, "").slice(offset && offset + 1)
  );

  return [encoded(value).replaceAll("=", ""), ...inside];
}

/** Longest first, as one secret may be the start of another. */
function searchFor(spellings: string[]): { long: string[]; short: RegExp } {
  const sorted = spellings.sort((a, b) => b.length - a.length);
  const { long = [], short } = Object.groupBy(sorted, ({ length }) => length > MAX_PATTERN_CHARS ? "long" : "short");

  return { long, short: new RegExp(short?.map(RegExp.escape).join("|") ?? "(?!)", "g") };
}
