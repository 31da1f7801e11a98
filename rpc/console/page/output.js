import { element, find } from "./elements.js";

/** Room for all that a run keeps by default. */
const MAX_CHARS = 1_100_000;
const MAX_PIECES = 5000;
const PIECE_CHARS = 8192;

/** Cuts text between characters, never inside one. */
const PARTS = new RegExp(`.{1,${PIECE_CHARS}}`, "gsu");

/** What a run prints, both streams in order. Past the limits, the oldest output is dropped. */
export class Output {
  #view = find("pre", "output");
  #dropped = find("span", "output-dropped");
  /** @type {{ stream: string, text: Text }[]} */
  #pieces = [];
  #chars = 0;

  clear() {
    this.#view.replaceChildren();
    this.#dropped.hidden = true;
    this.#pieces = [];
    this.#chars = 0;
  }

  /**
   * @param {string} stream
   * @param {string} text
   */
  write(stream, text) {
    for (const [part] of text.matchAll(PARTS)) this.#pieceFor(stream).appendData(part);
    this.#chars += text.length;

    while (this.#chars > MAX_CHARS || this.#pieces.length > MAX_PIECES) {
      this.#chars -= this.#pieces.shift()?.text.length ?? 0;
      this.#view.firstChild?.remove();
      this.#dropped.hidden = false;
    }
  }

  /** @param {string} stream */
  #pieceFor(stream) {
    const last = this.#pieces.at(-1);
    if (last?.stream === stream && last.text.length < PIECE_CHARS) return last.text;

    const text = new Text();
    this.#pieces.push({ stream, text });
    this.#view.append(element("span", stream === "stderr" ? "stderr" : "", text));
    return text;
  }
}
