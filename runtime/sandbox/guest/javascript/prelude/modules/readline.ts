/** Splits a stream into lines. A script has no terminal, so there is no editing, history or cursor. */

import { from } from "../node/buffer.ts";
import { type Emitter, exports as EventEmitter, on } from "./events.ts";
import { invalidType, withCode } from "./node_errors.ts";
import { exports as decoders } from "./string_decoder.ts";

type Input = Emitter & { pause?(): unknown; resume?(): unknown };
type Output = { write(text: string): unknown };
type Decoder = { write(bytes: Uint8Array): string; end(): string };

interface Options {
  input: Input;
  output?: Output;
  prompt?: string;
  signal?: AbortSignal;
}

const LINE_ENDING = /\r\n|\n|\r/;

/** Reading pauses while a loop over the lines is this many behind. */
const MAX_UNREAD_LINES = 1024;

const { StringDecoder } = decoders as { StringDecoder: new () => Decoder };

class Interface extends EventEmitter {
  readonly input: Input;
  readonly output?: Output;
  readonly terminal = false;
  closed = false;
  paused = false;

  readonly #decoder = new StringDecoder();
  #prompt: string;
  #partial = "";
  #endedInReturn = false;
  #onAnswer?: (line: string) => void;

  constructor(first: Options | Input, second?: Output) {
    super();
    const { input, output, prompt = "> ", signal }: Options = "input" in Object(first)
      ? first as Options
      : { input: first as Input, output: second };
    if (typeof input?.on !== "function") throw invalidType("input", "a readable stream", input);

    [this.input, this.output, this.#prompt] = [input, output, prompt];
    input.on("data", this.#onData).on("end", this.#onEnd).on("error", this.#onError).resume?.();
    signal?.addEventListener("abort", () => this.close());
  }

  [Symbol.dispose](): void {
    this.close();
  }

  close(): void {
    if (this.closed) return;

    this.pause();
    this.closed = true;
    this.input.removeListener("data", this.#onData).removeListener("end", this.#onEnd);
    this.input.removeListener("error", this.#onError);
    this.emit("close");
  }

  pause(): this {
    return this.#setPaused(true);
  }

  resume(): this {
    return this.#setPaused(false);
  }

  getPrompt(): string {
    return this.#prompt;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  prompt(): void {
    this.resume().output?.write(this.#prompt);
  }

  question(query: string, ...rest: unknown[]): unknown {
    if (this.closed) throw withCode(new Error("readline was closed"), "ERR_USE_AFTER_CLOSE");

    this.#onAnswer = rest.at(-1) as (line: string) => void;
    return void this.resume().output?.write(query);
  }

  [Symbol.asyncIterator](): AsyncGenerator<string> {
    const events = on(this, "line", { close: ["close"] });
    let unread = 0;
    this.on("line", () => ++unread > MAX_UNREAD_LINES && this.pause());

    return async function* (lines: Interface) {
      try {
        for await (const [line] of events) {
          if (--unread === 0 && !lines.closed) lines.resume();
          yield line as string;
        }
      } finally {
        lines.close();
      }
    }(this);
  }

  #setPaused(isPaused: boolean): this {
    if (this.paused === isPaused) return this;

    const action = isPaused ? "pause" : "resume";
    this.paused = isPaused;
    this.input[action]?.();
    this.emit(action);
    return this;
  }

  #onData = (chunk: string | Uint8Array): void => {
    const decoded = typeof chunk === "string" ? chunk : this.#decoder.write(from(chunk));
    if (decoded === "") return;

    const lines = (this.#endedInReturn ? decoded.replace(/^\n/, "") : decoded).split(
      decoded.includes("\r") ? LINE_ENDING : "\n",
    );
    this.#endedInReturn = decoded.endsWith("\r");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop()!;

    for (const line of lines) {
      const onAnswer = this.#onAnswer;
      this.#onAnswer = undefined;
      if (onAnswer) onAnswer(line);
      else this.emit("line", line);
    }
  };

  #onEnd = (): void => {
    const last = this.#partial + this.#decoder.end();
    if (last !== "") this.emit("line", last);
    this.close();
  };

  #onError = (error: unknown): void => void this.emit("error", error);
}

class PromiseInterface extends Interface {
  override question(query: string): Promise<string> {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

export const exports = {
  Interface,
  createInterface: (first: Options | Input, second?: Output) => new Interface(first, second),
  promises: {
    Interface: PromiseInterface,
    createInterface: (first: Options | Input, second?: Output) => new PromiseInterface(first, second),
  },
};
