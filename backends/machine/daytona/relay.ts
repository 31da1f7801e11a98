import { Buffer } from "node:buffer";

const FRAME_BYTES = 384 * 1024;

/**
 * The relay's input: the script, then whatever is written. relay.sh describes the frames. Each request is a round
 * trip, so frames that are written during one go together in the next.
 */
export function relayInput(script: string, send: (text: string) => Promise<void>): WritableStream<Uint8Array> {
  let unsent = "";
  let sent = Promise.resolve();

  function queue(frame: string): void {
    const isQueued = unsent !== "";
    unsent += frame;
    if (isQueued) return;

    sent = sent.then(() => {
      const text = unsent;
      unsent = "";
      return send(text);
    });

    // A later write reports it, if there is one.
    sent.catch(() => {});
  }

  queue(frameOf(Buffer.from(script)));

  return new WritableStream({
    async write(bytes) {
      for (let start = 0; start < bytes.length; start += FRAME_BYTES) {
        queue(frameOf(bytes.subarray(start, start + FRAME_BYTES)));
        if (unsent.length >= FRAME_BYTES) await sent;
      }
    },
    close: () => queue("0\n"),
    abort: () => queue("0\n"),
  });
}

/** It ends in a newline, since the service adds one to input that does not. */
function frameOf(bytes: Uint8Array): string {
  const line = `${Buffer.from(bytes).toString("base64")}\n`;
  return `${line.length}\n${line}`;
}

const ENCODED = /^[A-Za-z0-9+/]+={0,2}$/;
const MAX_STRAY_CHARACTERS = 500;

/** One of the relay's outputs, turned back into bytes. relay.sh describes the lines. */
export class RelayOutput {
  readonly bytes: ReadableStream<Uint8Array>;
  /** Output that is not from the relay, such as a shell's error that bash is missing. */
  strayOutput = "";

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
      else this.strayOutput = `${this.strayOutput} ${line}`.trim().slice(0, MAX_STRAY_CHARACTERS);
    }
  }
}
