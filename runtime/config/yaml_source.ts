/** The one module that imports `yaml`. It is slow to load, so import this one only when there is text to parse. */

import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type { Pair, YAMLMap } from "yaml";
import { messageOf } from "../tool_error.ts";
import { ConfigError } from "./config_error.ts";
import type { KeyPath } from "./key_path.ts";

const PARSING = { merge: true, prettyErrors: false, logLevel: "error" } as const;

/** YAML text with Unix line ends: its value, and the line of each key. */
export class YamlSource {
  readonly value: unknown;
  readonly #name: string;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(text: string, name: string) {
    this.#name = name;
    this.#document = parseDocument(text, { ...PARSING, lineCounter: this.#lines });

    const [error] = this.#document.errors;
    if (error?.code === "MULTIPLE_DOCS") this.#refuse(error.pos[0], "A second document starts here; remove the ---");
    if (error) this.#refuse(error.pos[0], error.message);
    this.#checkAliases();

    try {
      this.value = this.#document.toJS();
    } catch (error) {
      this.#refuse(0, messageOf(error));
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

  #checkAliases(): void {
    visit(this.#document, {
      Alias: (_key, alias, ancestors) => {
        const target = alias.resolve(this.#document);
        const offset = startOf(alias) ?? 0;

        if (!target) this.#refuse(offset, `*${alias.source} names no anchor; if it is text, put it in quotes`);
        if (ancestors.includes(target)) this.#refuse(offset, `*${alias.source} is inside its own anchor`);
      },
    });
  }

  #refuse(offset: number, reason: string): never {
    throw new ConfigError(`${this.#name}:${this.#lines.linePos(offset).line}: Invalid YAML. ${reason}.`);
  }
}

function findPair(map: YAMLMap, key: PropertyKey): Pair | undefined {
  return map.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === key);
}

function startOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}
