import type { Shell, TerminalBackend } from "../../../backends/machine/shell/terminal_backend.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import enterSource from "./enter.sh" with { type: "text" };
import insideSource from "./inside.sh" with { type: "text" };
import outsideSource from "./outside.sh" with { type: "text" };
import passSetupSource from "./pass_setup.sh" with { type: "text" };
import relaySource from "./relay.py" with { type: "text" };

/**
 * Bash text that runs `script` in a new bash with a controlling terminal, and exits with its status. Its input is typed
 * there, and all that the terminal shows is its stdout, with "\r\n" for each newline. The folder, exported variables
 * and descriptors are passed on, but for 180 to 184. Whatever is on the terminal ends when `script` does, or when the
 * outer process group is killed. Where no terminal can be made, it says why on stderr and exits with 127.
 *
 * Other users can see `script`, so it must hold no secret.
 */
export function inPty(script: string): string {
  return [
    `export __talaria_script=${quote(script)}`,
    `export __talaria_inside=${quote(withoutComments(insideSource))}`,
    `__talaria_relay=${quote(relaySource)}`,
    withoutComments(outsideSource),
  ].join("\n");
}

const CARRIAGE_RETURN = 0x0d;
const NEWLINE = 0x0a;

/** Ctrl-D. A terminal's input never ends, so each prompt needs one of its own. */
const END_OF_INPUT = Uint8Array.of(0x04);
const END_OF_INPUT_EVERY_MS = 200;

/** Few enough to fit in the terminal's buffer if the command does not read them. */
const MAX_ENDS_OF_INPUT = 3000;

const NO_TERMINAL = 'No pty could be made. The machine needs /dev/ptmx, and the program "script" (of util-linux) or ' +
  "python3. Install one, or give pty: false.";

/** Starts what `wrapCommand` made for a pty, on a terminal of the backend. */
export function onPty(backend: TerminalBackend): Pick<TerminalBackend, "start"> {
  return {
    async start(script, options) {
      // On one line with the script, from which bash numbers the lines of the command.
      const inside = inPty(withoutComments(enterSource).replaceAll("\n", "; ") + script);
      const outside = `__talaria_in_pty() {\n${inside}\n}\n${withoutComments(passSetupSource)}`;
      return new PtyShell(await backend.start(outside, options));
    },
  };
}

/** Its input, which is one chunk, is the set-up, a NUL, and then what is to be typed. */
class PtyShell implements Shell {
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;
  readonly exited: Promise<number>;

  readonly #shell: Shell;
  /** Whether the set-up sent its ready byte. */
  readonly #ready = Promise.withResolvers<boolean>();
  #isOver = false;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(shell: Shell) {
    this.#shell = shell;
    this.stdin = new WritableStream({ write: (input) => this.#type(input) });
    this.stdout = this.#shown();
    this.stderr = shell.stderr;
    this.exited = this.#status().finally(() => this.#stopTyping());
  }

  gone(): Promise<void> {
    return this.#shell.gone();
  }

  kill(): Promise<void> {
    this.#stopTyping();
    return this.#shell.kill();
  }

  async #status(): Promise<number> {
    const status = await this.#shell.exited;
    if (this.#isOver || await this.#ready.promise) return status;

    throw new ToolError("unavailable", NO_TERMINAL);
  }

  async #type(input: Uint8Array): Promise<void> {
    const keyboard = this.#shell.stdin.getWriter();
    const typedFrom = input.indexOf(0) + 1;
    this.exited.finally(() => keyboard.close()).catch(() => {});

    await keyboard.write(input.subarray(0, typedFrom));
    if (!await this.#ready.promise) return;
    if (typedFrom < input.length) await keyboard.write(input.subarray(typedFrom));

    for (let sent = 0; sent < MAX_ENDS_OF_INPUT && !this.#isOver; sent++) {
      await new Promise((resolve) => this.#timer = setTimeout(resolve, END_OF_INPUT_EVERY_MS));
      await keyboard.write(END_OF_INPUT);
    }
  }

  #stopTyping(): void {
    this.#isOver = true;
    clearTimeout(this.#timer);
  }

  /** The terminal's output, without the ready byte and without the carriage return that it puts before "\n". */
  #shown(): ReadableStream<Uint8Array> {
    let isFirst = true;
    let heldReturn = false;

    const transformer = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, output) => {
        if (chunk.length === 0) return;

        const bytes = isFirst ? chunk.subarray(1) : chunk;
        isFirst = false;
        this.#ready.resolve(true);

        if (heldReturn && bytes[0] !== NEWLINE) output.enqueue(Uint8Array.of(CARRIAGE_RETURN));
        heldReturn = bytes.at(-1) === CARRIAGE_RETURN;
        output.enqueue(bytes.filter((byte, at) => byte !== CARRIAGE_RETURN || (bytes[at + 1] ?? NEWLINE) !== NEWLINE));
      },
      flush: (output) => {
        if (heldReturn) output.enqueue(Uint8Array.of(CARRIAGE_RETURN));
      },
    });

    this.#shell.stdout.pipeTo(transformer.writable).catch(() => {}).finally(() => this.#ready.resolve(false));
    return transformer.readable;
  }
}
