import { CappedOutput } from "../capped_output.ts";
import type { OutputStream } from "../sandbox/exchange.ts";

export type OutputListener = (text: string, stream: OutputStream) => void;

/** One of a run's two streams: kept within a cap for the result, and passed on whole as it is printed. */
export class RunOutput {
  readonly kept: CappedOutput;
  readonly #stream: OutputStream;
  readonly #listener?: OutputListener;
  #decoder?: TextDecoder;

  constructor(stream: OutputStream, maxBytes: number, listener?: OutputListener) {
    this.kept = new CappedOutput(maxBytes);
    this.#stream = stream;
    this.#listener = listener;
  }

  write(bytes: Uint8Array): void {
    this.kept.write(bytes);
    if (!this.#listener) return;

    this.#decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
    this.#pass(this.#decoder.decode(bytes, { stream: true }));
  }

  end(): void {
    this.#pass(this.#decoder?.decode() ?? "");
  }

  #pass(text: string): void {
    if (text !== "") this.#listener?.(text, this.#stream);
  }
}
