import { CappedOutput } from "../lib/capped_output.ts";
import type { OutputStream } from "../sandbox/run_channel.ts";

export type OutputListener = (text: string, stream: OutputStream) => void;

/** One of a run's two streams. It keeps what the result needs, and gives out each piece of text once only. */
export class RunOutput {
  readonly kept: CappedOutput;

  /** How many characters have been given out, by this run and by the runs that it resumes. */
  printed: number;

  #decoder?: TextDecoder;
  #unsent = "";
  /** How much of what is still to come was given out before. */
  #repeated: number;

  constructor(maxBytes: number, printedBefore: number) {
    this.kept = new CappedOutput(maxBytes);
    this.printed = this.#repeated = printedBefore;
  }

  write(bytes: Uint8Array): void {
    this.kept.write(bytes);

    this.#decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
    const text = this.#decoder.decode(bytes, { stream: true });
    this.#unsent += text.slice(this.#repeated);
    this.#repeated = Math.max(0, this.#repeated - text.length);
  }

  /** The text that is new since the last time. */
  take(): string {
    const text = this.#unsent;
    this.#unsent = "";
    this.printed += text.length;
    return text;
  }
}
