import { element, find } from "./elements.js";

/** A longer script is shown plain, so that typing stays quick. */
const MAX_HIGHLIGHTED_CHARS = 30_000;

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

/** A plain textarea, laid over a coloured copy of its text. */
export class CodeArea {
  #field = find("textarea", "code");
  #language = "python";
  /** Set by Escape, so that the keyboard is never trapped here. */
  #tabLeaves = false;

  constructor() {
    this.#field.addEventListener("input", () => this.#paint());
    this.#field.addEventListener("keydown", (event) => this.#onKey(event));
    this.#field.addEventListener("blur", () => this.#tabLeaves = false);
  }

  get code() {
    return this.#field.value;
  }

  /**
   * @param {string} code
   * @param {string} language
   */
  show(code, language) {
    this.#field.value = code;
    this.#language = language;
    this.#paint();
  }

  #paint() {
    const numbers = this.code.split("\n").map((_, index) => index + 1);

    find("pre", "line-numbers").textContent = numbers.join("\n");
    find("pre", "highlighted").replaceChildren(...highlight(this.code, this.#language), "\n");
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.key === "Shift") return;

    if (event.key === "Tab" && !this.#tabLeaves) {
      event.preventDefault();
      this.#indent(event.shiftKey);
    }
    this.#tabLeaves = event.key === "Escape";
  }

  /** @param {boolean} outwards */
  #indent(outwards) {
    const { value, selectionStart, selectionEnd } = this.#field;
    const step = this.#language === "python" ? "    " : "  ";
    if (selectionStart === selectionEnd && !outwards) return this.#replace(selectionStart, selectionEnd, step);

    const start = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
    const end = selectionEnd + value.slice(selectionEnd).search(/\n|$/);
    const lines = value.slice(start, value[selectionEnd - 1] === "\n" && start < selectionEnd ? selectionEnd : end);

    const margin = new RegExp(`^(?: {1,${step.length}}|\t)`, "gm");
    const moved = outwards ? lines.replace(margin, "") : lines.replace(/^(?=.)/gm, step);
    if (moved === lines) return;

    this.#replace(start, start + lines.length, moved);
    if (selectionStart !== selectionEnd) this.#field.setSelectionRange(start, start + moved.length);
  }

  /**
   * @param {number} start
   * @param {number} end
   * @param {string} text
   */
  #replace(start, end, text) {
    this.#field.setSelectionRange(start, end);
    // Deprecated, but still the only way to edit that the browser can undo.
    document.execCommand("insertText", false, text);
  }
}

/**
 * Colours for comments, strings, keywords and numbers. It is a guess, not a parse, and never changes the text.
 * @param {string} code
 * @param {string} language
 * @returns {(Node | string)[]}
 */
function highlight(code, language) {
  if (code.length > MAX_HIGHLIGHTED_CHARS) return [code];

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
