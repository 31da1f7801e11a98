import { closeSync, constants, openSync, readSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const DEVICE = "/dev/tty";
const POLL_MS = 15;
const SPACE = 0x20;
const DELETE = 0x7f;

/** Plain text that is too long to be the rest of an arrow key's sequence. */
const LONG_TEXT = /^\P{Cc}{16,}$/u;

/** The prompt for a line that continues the previous one. */
export const CONTINUATION_PROMPT = "… ";

/**
 * Reads `/dev/tty`, because stdin may hold the script. It polls one byte at a time: a blocking read cannot be
 * cancelled, and a blocking or larger read would take input that is meant for the next reader.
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

  /**
   * Reads a line of any length, including lines that are pasted into it. The terminal's own editor would cut it at 4 kB
   * or less. Returns `undefined` on Ctrl-D.
   */
  async editLine(prompt: string, signal: AbortSignal, history: string[] = []): Promise<string | undefined> {
    const [{ createInterface }, { PassThrough }, { stderr }] = await Promise.all([
      import("node:readline"),
      import("node:stream"),
      import("node:process"),
    ]);

    using terminal = await Deno.open(DEVICE, { read: true, write: true });
    using cleanUp = new DisposableStack();
    terminal.setRaw(true, { cbreak: true });
    cleanUp.defer(() => terminal.setRaw(false));

    const tell = (sequence: string) => void terminal.writeSync(new TextEncoder().encode(sequence));
    cleanUp.defer(() => tell(BRACKETED_PASTE_OFF));

    const input = new PassThrough();
    const editor = createInterface({ input, output: stderr, prompt, terminal: true, history });
    cleanUp.defer(() => editor.close());

    const lines: string[] = [];
    let isClosed = false;
    editor.on("line", (line) => lines.push(line)).once("close", () => isClosed = true);

    const typed = this.#typed(() => {
      editor.prompt();
      tell(BRACKETED_PASTE_ON);
    }, signal);

    for await (const { text, isPasted } of parsePastes(typed)) {
      const before = lines.length;

      // The editor measures the whole line for each key, so long text goes in as one piece.
      if (isPasted ? !/[\r\n]/.test(text) : LONG_TEXT.test(text)) editor.write(text);
      else input.emit("data", text);

      if (isClosed) break;
      if (lines.length === before) continue;
      if (!isPasted) return lines.join("\n");

      editor.setPrompt(CONTINUATION_PROMPT);
      editor.prompt();
    }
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

// In bracketed paste mode, a terminal marks both ends of a paste, so that its line ends are not taken for Enter.
const BRACKETED_PASTE_ON = "\x1b[?2004h";
const BRACKETED_PASTE_OFF = "\x1b[?2004l";

const ESCAPE = "\x1b";
const START = "\x1b[200~";
const END = "\x1b[201~";

/** Removes the paste markers from a terminal's input. Each control character must arrive as a separate piece. */
async function* parsePastes(
  pieces: AsyncIterable<string>,
): AsyncGenerator<{ text: string; isPasted: boolean }> {
  let isPasted = false;
  let held = "";

  for await (const piece of pieces) {
    if (piece === ESCAPE && held !== "") yield { text: held, isPasted };
    held = piece === ESCAPE ? piece : held + piece;

    const mark = [START, END].find((mark) => held.startsWith(mark));
    if (mark) {
      isPasted = mark === START;
      held = held.slice(mark.length);
    }
    if (START.startsWith(held) || END.startsWith(held)) continue;

    yield { text: held, isPasted };
    held = "";
  }
}
