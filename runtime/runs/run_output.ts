import { CappedOutput } from "../capped_output.ts";
import type { OutputStream } from "../sandbox/exchange.ts";
import type { Secrets } from "../secrets.ts";

export type OutputListener = (text: string, stream: OutputStream) => void;

/** One of a run's two streams. It keeps what the result needs, and gives out each piece of text once only. */
export class RunOutput {
  readonly kept: CappedOutput;

  /** How many characters have been given out, by this run and by the runs that it resumes. */
  printed: number;

  readonly #secrets: Secrets;
  #decoder?: TextDecoder;
  #unsent = "";
  /** How much of what is still to come was given out before. */
  #repeated: number;

  constructor(maxBytes: number, printedBefore: number, secrets: Secrets) {
    this.kept = new CappedOutput(maxBytes);
    this.printed = this.#repeated = printedBefore;
    this.#secrets = secrets;
  }

  write(bytes: Uint8Array): void {
    this.kept.write(bytes);

    this.#decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
    const text = this.#decoder.decode(bytes, { stream: true });
    this.#unsent += text.slice(this.#repeated);
    this.#repeated = Math.max(0, this.#repeated - text.length);
  }

  /** The new text. Until the end, what could be the start of a secret waits for its rest, so that it can be masked. */
  take({ isEnd }: { isEnd: boolean }): string {
    const length = this.#unsent.length - (isEnd ? 0 : this.#secrets.unfinished(this.#unsent));
    const text = this.#unsent.slice(0, length);

    this.#unsent = this.#unsent.slice(length);
    this.printed += length;
    return text;
  }
}
