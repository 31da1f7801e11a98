import { stripVTControlCharacters } from "node:util";
import type { Environment } from "../../../runtime/lib/environment.ts";
import type { Secrets } from "../../../runtime/lib/secrets.ts";

const MAX_LINE_CHARACTERS = 65_536;
const TOO_LONG = "[a line too long to show]\n";

/** Shorter lines of a secret would be found in ordinary text. */
const MIN_SECRET_LINE = 6;

/** Masks text that comes a line at a time, in which a secret of many lines, such as a key, is never whole. */
export function lineMask(
  secrets: Pick<Secrets, "mask">,
  env: Environment,
): (text: string) => string {
  const lines = Object.values(env)
    .filter((value) => /[\r\n]/.test(value) && secrets.mask(value) !== value)
    .flatMap((value) => value.split(/[\r\n]+/))
    .filter((line) => line.length >= MIN_SECRET_LINE);

  return (text) => lines.reduce((rest, line) => rest.replaceAll(line, "[secret]"), secrets.mask(text));
}

/** Turns a stream into whole lines, so that no secret is cut in two, with nothing in them that a terminal would obey. */
export class SafeLines {
  readonly #mask: (text: string) => string;
  readonly #decoder = new TextDecoder();
  /** Absent while the rest of a long line is being passed over. */
  #held: string | undefined = "";

  constructor(mask: (text: string) => string) {
    this.#mask = mask;
  }

  /** The lines that these bytes complete. A carriage return ends one too, which lets a progress bar move. */
  push(bytes: Uint8Array): string {
    let text = this.#decoder.decode(bytes, { stream: true });

    if (this.#held === undefined) {
      const end = text.search(/[\r\n]/);
      if (end === -1) return "";
      text = text.slice(end + 1);
    }

    const cut = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const lines = cut === 0 ? "" : this.#clean((this.#held ?? "") + text.slice(0, cut));
    this.#held = cut === 0 ? (this.#held ?? "") + text : text.slice(cut);
    if (this.#held.length <= MAX_LINE_CHARACTERS) return lines;

    this.#held = undefined;
    return lines + TOO_LONG;
  }

  /** The last line, if nothing ended it. */
  end(): string {
    return this.#held ? `${this.#clean(this.#held)}\n` : "";
  }

  /** Masking comes last, as taking a colour out of the middle of a secret makes it whole. */
  #clean(text: string): string {
    return this.#mask(stripVTControlCharacters(text).replace(/[^\P{Cc}\t\r\n]/gu, ""));
  }
}
