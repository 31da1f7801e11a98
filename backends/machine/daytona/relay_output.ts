import { Buffer } from "node:buffer";

const ENCODED = /^[A-Za-z0-9+/]+={0,2}$/;
const MAX_COMPLAINT = 500;

/** One of the relay's outputs, turned back into bytes. relay.sh describes the lines. */
export class RelayOutput {
  readonly bytes: ReadableStream<Uint8Array>;
  /** What was written that is not the relay's, such as a shell's word that there is no bash. */
  complaint = "";

  readonly #onReady: (() => void) | undefined;
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #partialLine = "";
  #taken = 0;
  #hasEnded = false;

  constructor(onReady?: () => void) {
    this.#onReady = onReady;
    this.bytes = new ReadableStream({
      start: (controller) => void (this.#controller = controller),
      cancel: () => this.#controller = undefined,
    });
  }

  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  /** A listener for one reading of the log. Each reading starts at the top, so it skips what an earlier one took. */
  listener(): (text: string) => void {
    let position = 0;

    return (text) => {
      const fresh = text.slice(Math.max(0, this.#taken - position));
      position += text.length;
      this.#taken += fresh.length;

      const lines = (this.#partialLine + fresh).split("\n");
      this.#partialLine = lines.pop() ?? "";
      this.#take(lines);
    };
  }

  end(): void {
    this.#hasEnded = true;
    this.#controller?.close();
    this.#controller = undefined;
  }

  #take(lines: string[]): void {
    for (const line of lines) {
      if (line === "!") this.#onReady?.();
      else if (line === ".") this.end();
      else if (ENCODED.test(line)) this.#controller?.enqueue(new Uint8Array(Buffer.from(line, "base64")));
      else this.complaint = `${this.complaint} ${line}`.trim().slice(0, MAX_COMPLAINT);
    }
  }
}
