// deno-lint-ignore-file no-control-regex
import { visible } from "../../../runtime/lib/text.ts";
import { element } from "./elements.js";

/** A control sequence, with its parameters and its final letter; a title or a link; or another escape sequence. */
const ESCAPE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])/g;
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]{0,64}|\][^\x07\x1b\n]{0,2000}\x1b?|[ -/]?)$/;
const CONTROL = /[^\P{Cc}\n\t]/gu;

/** In the order of their codes, whose bits stand for red, green and blue. Black and white keep the theme's colour. */
const COLOURS = ["", "red", "green", "yellow", "blue", "magenta", "cyan", ""];

/** @type {Record<number, Record<string, string>>} */
const STYLES = {
  1: { weight: "bold" },
  2: { weight: "dim" },
  3: { slant: "italic" },
  4: { line: "underline" },
  22: { weight: "" },
  23: { slant: "" },
  24: { line: "" },
  39: { colour: "" },
  90: { colour: "grey" },
};

/** Turns a stream that was written for a terminal into text and coloured spans. Other escape sequences are dropped. */
export class AnsiDecoder {
  /** @type {Record<string, string>} */
  #style = {};
  #unfinished = "";

  /**
   * @param {string} chunk
   * @returns {{ text: string, className: string }[]}
   */
  decode(chunk) {
    const all = this.#unfinished + chunk;
    this.#unfinished = UNFINISHED_ESCAPE.exec(all)?.[0] ?? "";
    const text = all.slice(0, all.length - this.#unfinished.length);

    const parts = [];
    let start = 0;
    for (const { 0: sequence, 1: parameters = "", 2: command, index } of text.matchAll(ESCAPE)) {
      parts.push(this.#part(text.slice(start, index)));
      if (command === "m") this.#apply(parameters);
      start = index + sequence.length;
    }
    return [...parts, this.#part(text.slice(start))].filter((part) => part.text !== "");
  }

  /** @param {string} raw */
  #part(raw) {
    const text = raw.replace(/\r\n?/g, "\n").replaceAll("\x07", "").replace(CONTROL, visible);
    return { text, className: Object.values(this.#style).filter(Boolean).map((name) => `ansi-${name}`).join(" ") };
  }

  /** @param {string} parameters */
  #apply(parameters) {
    const codes = parameters.replace("::", ":").split(/[;:]/).map(Number);

    for (let code; (code = codes.shift()) !== undefined;) {
      if (code === 0) this.#style = {};
      else if (code in STYLES) Object.assign(this.#style, STYLES[code]);
      else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) this.#style.colour = COLOURS[code % 10] ?? "";
      else if (code === 38 || code === 48 || code === 58) {
        const colour = nearestColour(codes.splice(0, codes[0] === 5 ? 2 : 4));
        if (code === 38) this.#style.colour = colour;
      }
    }
  }
}

/**
 * A whole text, as the children of an element.
 * @param {string} text
 */
export function ansiText(text) {
  const nodes = new DocumentFragment();
  for (const part of new AnsiDecoder().decode(text)) nodes.append(nodeOf(part));
  return nodes;
}

/** @param {{ text: string, className: string }} part */
export function nodeOf({ text, className }) {
  return className ? element("span", className, text) : new Text(text);
}

/**
 * The basic colour that is nearest to one of 256, or to a true colour. Only those are legible in both themes.
 * @param {number[]} codes
 */
function nearestColour([mode, ...values]) {
  const [index = 0] = values;
  if (mode === 5 && (index < 16 || index > 231)) return COLOURS[index < 16 ? index % 8 : 0] ?? "";

  const channels = mode === 5 ? [36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6) : values;
  const brightest = Math.max(...channels);
  return COLOURS[channels.reduce((bits, value, bit) => bits | Number(value > brightest / 2) << bit, 0)] ?? "";
}
