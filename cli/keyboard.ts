import { closeSync, constants, openSync, readSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const DEVICE = "/dev/tty";
const POLL_MS = 15;
const SPACE = 0x20;
const DELETE = 0x7f;

/** Plain text that is too long to be the rest of an arrow key's sequence. */
const PASTE = /^\P{Cc}{16,}$/u;

/**
 * Reads the terminal itself, since stdin may be the script. It polls, a byte at a time: a blocking read cannot be
 * cancelled, and like a greedy one would take input that is meant for the next reader.
 */
export class Keyboard {
  #wasLeftUnanswered = false;

  /** Shows a prompt and reads a short line. */
  async readLine(showPrompt: () => void, signal: AbortSignal): Promise<string> {
    let line = "";

    for await (const text of this.#typed(showPrompt, signal)) {
      line += text;
      if (line.endsWith("\n")) break;
    }
    return line;
  }

  /** Reads a line of any length, which the terminal's own editor would cut at 4 kB or less. Nothing on Ctrl-D. */
  async editLine(prompt: string, signal: AbortSignal, history: string[] = []): Promise<string | undefined> {
    const [{ createInterface }, { PassThrough }, { stderr }] = await Promise.all([
      import("node:readline"),
      import("node:stream"),
      import("node:process"),
    ]);

    using terminal = await Deno.open(DEVICE);
    using cleanUp = new DisposableStack();
    terminal.setRaw(true, { cbreak: true });
    cleanUp.defer(() => terminal.setRaw(false));

    const input = new PassThrough();
    const editor = createInterface({ input, output: stderr, prompt, terminal: true, history });
    cleanUp.defer(() => editor.close());

    let line: string | undefined;
    let isClosed = false;
    editor.once("line", (text) => line = text).once("close", () => isClosed = true);

    for await (const text of this.#typed(() => editor.prompt(), signal)) {
      // The editor measures the whole line for each key, so a paste goes in as one piece.
      if (PASTE.test(text)) editor.write(text);
      else input.emit("data", text);
      if (line !== undefined || isClosed) break;
    }
    return line;
  }

  /** Yields each control character alone, and the text between them in pieces as it comes. */
  async *#typed(showPrompt: () => void, signal: AbortSignal): AsyncGenerator<string> {
    const descriptor = openSync(DEVICE, constants.O_RDONLY | constants.O_NONBLOCK);
    const decoder = new TextDecoder();
    const text: number[] = [];

    try {
      // A late answer to the last prompt must not pass for an answer to this one.
      if (this.#wasLeftUnanswered) discardInput(descriptor);
      showPrompt();

      while (true) {
        const byte = nextByte(descriptor);
        if (typeof byte === "number" && byte >= SPACE && byte !== DELETE) {
          text.push(byte);
          continue;
        }

        if (text.length > 0) yield decoder.decode(Uint8Array.from(text.splice(0)), { stream: true });
        if (byte === "end") return;

        if (byte === "none") await sleep(POLL_MS, undefined, { signal });
        else yield String.fromCharCode(byte);
      }
    } finally {
      this.#wasLeftUnanswered = signal.aborted;
      closeSync(descriptor);
    }
  }
}

function discardInput(descriptor: number): void {
  while (typeof nextByte(descriptor) === "number");
}

function nextByte(descriptor: number): number | "none" | "end" {
  const buffer = new Uint8Array(1);

  try {
    return readSync(descriptor, buffer, 0, 1, null) === 0 ? "end" : buffer[0]!;
  } catch (error) {
    if (error instanceof Deno.errors.WouldBlock || (error as { code?: string }).code === "EAGAIN") return "none";
    throw error;
  }
}
