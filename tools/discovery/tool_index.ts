import MiniSearch from "minisearch";
import type { ListedTool } from "../../runtime/tool/scope.ts";

const MIN_FUZZY_CHARS = 5;

/** Chinese and Japanese have no spaces between words, so they are indexed as pairs of characters. */
const WORD =
  /(?=([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,2})).|\p{Lu}?[\p{Ll}\p{M}]+|\p{Lu}+(?!\p{Ll})|\p{N}+|\p{L}+/gu;

/** Ranks tools by BM25 over their names and descriptions. No character of a query is special. */
export class ToolIndex {
  readonly #tools: readonly ListedTool[];
  readonly #index = new MiniSearch({
    fields: ["name", "description"],
    tokenize: (text) => Array.from(text.matchAll(WORD), ([word, pair]) => pair ?? word),
    searchOptions: { boost: { name: 3 }, prefix: true, fuzzy: (word) => word.length >= MIN_FUZZY_CHARS && 1 },
  });

  constructor(tools: readonly ListedTool[]) {
    this.#tools = tools;
    this.#index.addAll(tools.map(({ name, description }, id) => ({ id, name, description })));
  }

  /** Returns the best match first. An exact match of a tool's name outranks all others. */
  search(query: string): ListedTool[] {
    const isNamed = ({ name }: ListedTool) => Number(name === query.trim());
    return this.#index.search(query).map(({ id }) => this.#tools[id]!).sort((a, b) => isNamed(b) - isNamed(a));
  }
}
