/** The one module that imports `yaml`. It is slow to load, so import this one only when there is text to parse. */

import {
  Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  visit,
  type YAMLMap,
} from "yaml";
import { messageOf } from "../lib/errors.ts";
import { ConfigError } from "./config_error.ts";
import type { KeyPath } from "./key_path.ts";

const PARSE_OPTIONS = { merge: true, prettyErrors: false, logLevel: "error" } as const;

const UNICODE_SPACE_AS_SYNTAX = /^(-|[\w.-]+:)?[\u00a0\u202f\u3000]/;

/** Hermes reads YAML 1.1, so text such as "off" is quoted. */
const WRITE_OPTIONS = { compat: "yaml-1.1", aliasDuplicateObjects: false } as const;
const NO_WRAPPING = {
  lineWidth: 0,
  blockQuote: false,
  doubleQuotedAsJSON: true,
  flowCollectionPadding: false,
} as const;

/** Offsets into the text. */
export interface Span {
  start: number;
  end: number;
}

/** A `key: value` in a block map. An inline value is a scalar, an alias, `[…]` or `{…}`. */
export interface Entry {
  name: string;
  key: Span;
  value: Span;
  style: "empty" | "inline" | "list" | "block";
  /** The items of a block list. */
  items: Span[];
}

export function renderBlock(value: unknown): string {
  return documentOf(value).toString(NO_WRAPPING);
}

export function renderInline(value: unknown): string {
  return documentOf([value]).toString({ ...NO_WRAPPING, collectionStyle: "flow" }).trim().slice(1, -1);
}

/** Parses YAML text with Unix line ends, and keeps the position of each key. */
export class YamlSource {
  readonly value: unknown;
  readonly #name: string;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(text: string, name: string) {
    this.#name = name;
    this.#document = parseDocument(text, { ...PARSE_OPTIONS, lineCounter: this.#lines });

    this.#checkPastedText();

    const [error] = this.#document.errors;
    if (error?.code === "MULTIPLE_DOCS") this.#fail(error.pos[0], "A second document starts here; remove the ---");
    if (error) this.#fail(error.pos[0], error.message);
    this.#checkAliases();

    try {
      this.value = this.#document.toJS();
    } catch (error) {
      this.#fail(0, messageOf(error));
    }
  }

  /** The line of the key or list item, or else of the nearest one around it. */
  lineOf(path: KeyPath): number {
    let node: unknown = this.#document.contents;
    let offset = startOf(node) ?? 0;

    for (const key of path) {
      if (isAlias(node)) node = node.resolve(this.#document);

      const pair = isMap(node) ? findPair(node, key) : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      offset = startOf(pair?.key ?? node) ?? offset;
    }
    return this.#lines.linePos(offset).line;
  }

  /** The entries of the block map at `path`, if that is what is written there. */
  entriesAt(path: KeyPath): Entry[] | undefined {
    let node: unknown = this.#document.contents;
    for (const key of path) node = isMap(node) ? findPair(node, key)?.value : undefined;

    return isMap(node) && !node.flow ? node.items.map(entryOf) : undefined;
  }

  /** Serialises the whole document with one value changed. Comments survive, but spacing may not. */
  rewrite(path: KeyPath, value: unknown): string {
    const document = this.#document.clone();
    if (!isMap(document.contents)) document.contents = document.createNode({});

    document.setIn(path, value);
    return document.toString({ lineWidth: 0 });
  }

  /** Rejects leftovers of pasting from a web page. A no-break space would silently move a key out of its section. */
  #checkPastedText(): void {
    visit(this.#document, {
      Scalar: (_key, scalar) => {
        const plain = scalar.type === "PLAIN" ? scalar.source ?? "" : "";
        const offset = startOf(scalar) ?? 0;

        if (plain.startsWith("```")) this.#fail(offset, "Remove the Markdown fence");
        if (UNICODE_SPACE_AS_SYNTAX.test(plain)) {
          this.#fail(offset, "Replace the no-break or wide space with a plain one");
        }
      },
    });
  }

  #checkAliases(): void {
    visit(this.#document, {
      Alias: (_key, alias, ancestors) => {
        const target = alias.resolve(this.#document);
        const offset = startOf(alias) ?? 0;

        if (!target) this.#fail(offset, `*${alias.source} names no anchor; if it is text, put it in quotes`);
        if (ancestors.includes(target)) this.#fail(offset, `*${alias.source} is inside its own anchor`);
      },
    });
  }

  #fail(offset: number, reason: string): never {
    throw new ConfigError(`${this.#name}:${this.#lines.linePos(offset).line}: Invalid YAML. ${reason}.`);
  }
}

function findPair(map: YAMLMap, key: PropertyKey): Pair | undefined {
  return map.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === key);
}

function startOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}

function entryOf({ key, value }: Pair): Entry {
  return {
    name: String(isScalar(key) ? key.value : key),
    key: spanOf(key),
    value: spanOf(value),
    style: styleOf(value),
    items: isSeq(value) ? value.items.map(spanOf) : [],
  };
}

function styleOf(node: unknown): Entry["style"] {
  const { start, end } = spanOf(node);
  if (start === end) return "empty";

  if (isSeq(node)) return node.flow ? "inline" : "list";
  if (isMap(node)) return node.flow ? "inline" : "block";
  return isScalar(node) && node.type?.startsWith("BLOCK") ? "block" : "inline";
}

/** The span ends with the node's last value, and excludes any comments after it. */
function spanOf(node: unknown): Span {
  const [start = 0, end = 0] = isNode(node) ? node.range ?? [] : [];
  if (isSeq(node) && !node.flow) return { start, end: spanOf(node.items.at(-1)).end };
  if (!isMap(node) || node.flow) return { start, end };

  const last = node.items.at(-1);
  return { start, end: spanOf(styleOf(last?.value) === "empty" ? last?.key : last?.value).end };
}

function documentOf(value: unknown): Document {
  const document = new Document(value, WRITE_OPTIONS);

  visit(document, {
    Scalar(_key, scalar) {
      if (typeof scalar.value === "string" && scalar.value.includes("\n")) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return document;
}
