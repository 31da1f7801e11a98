import type { Environment } from "./environment.ts";
import { ToolError } from "./errors.ts";
import { isRecord } from "./json.ts";
import { keepSpelling } from "./json_spelling.ts";
import { secretsIn, type VariableSource } from "./secret_values.ts";

/** Masking a shorter value everywhere would garble ordinary text, and give the value away by where it did so. */
const MIN_LENGTH = 6;

/** Regular expressions have a size limit, so a longer secret is searched for as a plain string. */
const MAX_PATTERN_CHARS = 2000;

/** Past this many secrets from projects' files, the one that was seen longest ago is dropped. */
const MAX_FOUND = 2000;

/** Dummy API keys that local model servers recommend and ignore, and values that only stand for a secret. */
const PLACEHOLDERS = [
  /^(ollama|lm-?studio|not[-_ ]?(needed|required)|(sk-)?no-key-required|placeholder|unused|anything)$/i,
  /^(.{0,2}|yes|off|true|false|none|null|<[^<>]*>|\$\{\w+\}|\$[A-Z_]+|\[secret .*\])$/,
  /^(your[-_ ][a-z_ -]*|change[-_ ]?me|([a-z]+[-_])?(x{3,}|\.{3}))$/i,
];

/** Default passwords, which are also ordinary words. */
const COMMON_PASSWORD = /^(password|secret|postgres|example|default|development)$/i;
const SHORT_WORD = /^[a-z_]{1,11}$/;

/** A line of a key in PEM format, which a tool may show apart from the others. */
const KEY_LINE = /^[\w+/=]{40,}$/gm;

const MARKER = /\[secret ([^\]\n]{1,200})\]/g;

interface Sources {
  /** All of `.env`. */
  secrets: Readonly<Record<string, string>>;
  env: Environment;
  /** The variables that commands and plugins are given. */
  passed: readonly string[];
}

export interface Secret {
  name: string;
  value: string;
}

/** Each spelling of some secrets, with the text that replaces it. */
type Spellings = Map<string, { masked: string; secret: Secret }>;

/** Holds a runtime's secrets, and masks them in whatever people and models are shown. */
export class Secrets {
  /** The operator's secrets. */
  readonly #given: Spellings = new Map();
  /** The secrets from projects' files, by name and value. The one that was seen last comes last. */
  readonly #found = new Map<string, Secret>();
  readonly #names = new Set<string>();
  #search?: Search;

  constructor({ secrets, env, passed }: Sources) {
    for (const [name, value] of Object.entries(env)) {
      this.#addVariable(name, value, passed.includes(name) ? "operator" : "process");
    }
    for (const [name, value] of Object.entries(secrets)) this.#addVariable(name, value, "operator");
  }

  get hasFound(): boolean {
    return this.#found.size > 0;
  }

  add(name: string, value: string): void {
    if (isPlaceholder(value)) return;

    addSpellings(this.#given, { name, value }, COMMON_PASSWORD);
    this.#names.add(name);
    this.#search = undefined;
  }

  /** Adds a secret from a project's file. */
  addFound(secret: Secret): void {
    const key = `${secret.name}=${secret.value}`;
    const known = this.#found.get(key);
    if (!known && isPlaceholder(secret.value)) return;

    this.#found.delete(key);
    this.#found.set(key, known ?? secret);
    if (known) return;

    if (this.#found.size > MAX_FOUND) this.#found.delete(this.#found.keys().next().value!);
    this.#names.add(secret.name);
    this.#search = undefined;
  }

  /** The secrets from projects' files that the text holds, in any spelling. */
  foundIn(text: string): Secret[] {
    const { spellings, long, short } = this.#compiled();
    const held = new Set([...long.filter((spelling) => text.includes(spelling)), ...text.match(short) ?? []]);
    return [...held].filter((spelling) => !this.#given.has(spelling)).map((found) => spellings.get(found)!.secret);
  }

  /** A copy of text or of JSON data, with `[secret NAME]` for each secret in it. */
  mask<Value>(value: Value): Value {
    return this.#names.size === 0 ? value : this.#maskData(value) as Value;
  }

  /** Each `[secret NAME]` in text or in JSON data that stands for one of these secrets. */
  markersIn(value: unknown): string[] {
    if (this.#names.size === 0 || !value) return [];
    if (typeof value === "object") return Object.values(value).flatMap((item) => this.markersIn(item));
    if (typeof value !== "string") return [];

    return value.matchAll(MARKER).filter(([, name]) => this.#names.has(name!)).map(([marker]) => marker).toArray();
  }

  #addVariable(name: string, value: string, source: VariableSource): void {
    for (const secret of secretsIn(name, value, source)) this.add(name, secret);
  }

  #maskData(value: unknown): unknown {
    if (typeof value === "string") return this.#maskText(value);
    if (Array.isArray(value)) return keepSpelling(value, value.map((item) => this.#maskData(item)));
    if (!isRecord(value)) return value;

    const entries = Object.entries(value).map(([key, item]) => [this.#maskText(key), this.#maskData(item)]);
    return keepSpelling(value, Object.fromEntries(entries));
  }

  #maskText(text: string): string {
    const { spellings, long, short } = this.#compiled();
    const label = (found: string) => spellings.get(found)!.masked;

    return long.reduce((masked, spelling) => masked.replaceAll(spelling, label), text).replace(short, label);
  }

  #compiled(): Search {
    if (this.#search) return this.#search;

    const found: Spellings = new Map();
    for (const secret of this.#found.values()) addSpellings(found, secret, SHORT_WORD);
    return this.#search = compileSearch(new Map([...found, ...this.#given]));
  }
}

/** The error for an attempt to write a marker, which would take the place of the secret that it hides. */
export function markerError(marker: string, holder = "The text"): ToolError {
  return new ToolError(
    "invalid_arguments",
    `${holder} holds ${marker}, which only stands for a secret that is hidden from you. Writing it would destroy the ` +
      "real value, so this was not done. Use patch on the other lines, or read, change and write the data within one " +
      "script, which gets the real value.",
  );
}

function isPlaceholder(value: string): boolean {
  return PLACEHOLDERS.some((pattern) => pattern.test(value));
}

/** A value that is short, or an ordinary `word`, is masked only after its name, and as the password of a URL. */
function addSpellings(spellings: Spellings, secret: Secret, word: RegExp): void {
  const { name, value } = secret;
  const add = (text: string, before = "", after = "") =>
    spellings.set(before + text + after, { masked: `${before}[secret ${name}]${after}`, secret });

  if (value.length >= MIN_LENGTH) { for (const form of base64Forms(value)) add(form); }
  if (value.length < MIN_LENGTH || word.test(value)) {
    for (const sign of ["=", '="', "='", '=\\"', "': '", '": "', '":"']) add(value, name + sign);
    add(value, ":", "@");
    return;
  }

  const lines = value.includes("\n") ? value.match(KEY_LINE) ?? [] : [];
  const escaped = [JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())];
  for (const form of [value, ...escaped, ...lines]) add(form);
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

interface Search {
  spellings: Spellings;
  long: string[];
  short: RegExp;
}

/** Puts the longest first, because one secret may be a prefix of another. */
function compileSearch(spellings: Spellings): Search {
  const sorted = [...spellings.keys()].sort((a, b) => b.length - a.length);
  const { long = [], short } = Object.groupBy(sorted, ({ length }) => length > MAX_PATTERN_CHARS ? "long" : "short");

  return { spellings, long, short: new RegExp(short?.map(RegExp.escape).join("|") ?? "(?!)", "g") };
}
