import { element } from "./elements.js";

/** A longer script is shown plain, so that typing stays quick. */
const MAX_CHARS = 30_000;

const QUOTED = /"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?/.source;
const SHARED_WORDS = "as async await break class continue else finally for from if import in return try while yield";

const PYTHON = grammar({
  comment: /#.*/,
  longString: /"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)/,
  words: "and assert def del elif except False global is lambda None nonlocal not or pass raise True with",
});

const JAVASCRIPT = grammar({
  comment: /\/\/.*|\/\*[^]*?(?:\*\/|$)/,
  longString: /`(?:\\[^]|[^`\\])*`?/,
  words: "case catch const do false function instanceof interface let new null of switch throw true typeof var",
});

/**
 * Colours for comments, strings, keywords and numbers. It is a guess, not a parse, and never changes the text.
 * @param {string} code
 * @param {string} language
 * @returns {(Node | string)[]}
 */
export function highlight(code, language) {
  if (code.length > MAX_CHARS) return [code];

  const pieces = [];
  let end = 0;

  for (const match of code.matchAll(language === "python" ? PYTHON : JAVASCRIPT)) {
    const kind = Object.keys(match.groups ?? {}).find((name) => match.groups?.[name]) ?? "";
    pieces.push(code.slice(end, match.index), element("span", kind, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, code.slice(end)];
}

/** @param {{ comment: RegExp, longString: RegExp, words: string }} parts */
function grammar({ comment, longString, words }) {
  const keywords = `${SHARED_WORDS} ${words}`.replaceAll(" ", "|");
  const kinds = [
    `(?<comment>${comment.source})`,
    `(?<string>${longString.source}|${QUOTED})`,
    `(?<keyword>\\b(?:${keywords})\\b)`,
    `(?<number>\\b\\d[\\w.]*)`,
  ];
  return new RegExp(kinds.join("|"), "g");
}
