/** @import { Run } from "./api_types.d.ts" */

import { AnsiDecoder, nodeOf } from "./ansi.js";
import { element, find } from "./elements.js";

/** Room for all that a run keeps by default, in both streams. */
const MAX_CHARS = 2_200_000;
const MAX_PIECES = 5000;
const PIECE_CHARS = 8192;

/** Cuts text between characters, never inside one. */
const PARTS = new RegExp(`.{1,${PIECE_CHARS}}`, "gsu");

/** What a run prints, both streams in order. Past the limits, the oldest output is dropped. */
export class Output {
  #view = find("pre", "output");
  #dropped = find("span", "output-dropped");
  #truncated = find("span", "output-truncated");
  /** @type {{ stream: string, span: Element, chars: number }[]} */
  #pieces = [];
  #streams = newStreams();
  #chars = 0;

  clear() {
    this.#view.replaceChildren();
    this.#dropped.hidden = this.#truncated.hidden = true;
    this.#pieces = [];
    this.#streams = newStreams();
    this.#chars = 0;
  }

  /**
   * @param {"stdout" | "stderr"} stream
   * @param {string} text
   */
  write(stream, text) {
    this.#streams[stream].received += text.length;

    for (const [chunk] of text.matchAll(PARTS)) {
      const piece = this.#pieceFor(stream);
      piece.chars += chunk.length;

      for (const part of this.#streams[stream].decoder.decode(chunk)) {
        const last = piece.span.lastChild;
        if (last instanceof Text && !part.className) last.appendData(part.text);
        else piece.span.append(nodeOf(part));
      }
    }
    this.#chars += text.length;

    while (this.#chars > MAX_CHARS || this.#pieces.length > MAX_PIECES) {
      this.#chars -= this.#pieces.shift()?.chars ?? 0;
      this.#view.firstChild?.remove();
      this.#dropped.hidden = false;
    }
  }

  /** @param {Run} run */
  markTruncated({ truncated }) {
    this.#truncated.hidden = !truncated;
  }

  /**
   * Events stop at the cap on output, and lack a killed run's last line. The result then has what they lack, though not
   * the order between the two streams.
   * @param {Run} run
   */
  settle(run) {
    const { stdout, stderr } = this.#streams;

    if (run.truncated || stdout.received !== run.output.length || stderr.received !== run.stderr.length) {
      this.clear();
      this.write("stdout", run.output);
      this.write("stderr", run.stderr);
    }
    this.markTruncated(run);
  }

  /** @param {string} stream */
  #pieceFor(stream) {
    const last = this.#pieces.at(-1);
    if (last?.stream === stream && last.chars < PIECE_CHARS) return last;

    const piece = { stream, span: element("span", stream === "stderr" ? "stderr" : ""), chars: 0 };
    this.#pieces.push(piece);
    this.#view.append(piece.span);
    return piece;
  }
}

function newStreams() {
  return { stdout: { decoder: new AnsiDecoder(), received: 0 }, stderr: { decoder: new AnsiDecoder(), received: 0 } };
}
