import { messageOf } from "../../runtime/lib/errors.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import type { Notice } from "../../runtime/lib/notice.ts";
import { EXIT } from "../exit_status.ts";

const FULL_PIPE_RETRY_MS = 2;

type Stream = Pick<typeof Deno.stdout, "writeSync" | "isTerminal">;

/** A standard stream. Writes block, so that a slow reader slows the writer and nothing piles up in memory. */
class Output {
  readonly #stream: Stream;

  constructor(stream: Stream) {
    this.#stream = stream;
  }

  get isTerminal(): boolean {
    return this.#stream.isTerminal();
  }

  /** Returns false if the reader has closed the pipe, as `head` does. */
  write(text: string): boolean {
    let rest = new TextEncoder().encode(text);

    while (rest.length > 0) {
      try {
        rest = rest.subarray(this.#stream.writeSync(rest));
      } catch (error) {
        if (error instanceof Deno.errors.BrokenPipe || error instanceof Deno.errors.ConnectionReset) return false;
        if (!(error instanceof Deno.errors.WouldBlock)) this.#exitOnWriteError(error);

        // Whoever shares the pipe has made it non-blocking.
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_RETRY_MS);
      }
    }
    return true;
  }

  line(text: string): void {
    this.write(`${text}\n`);
  }

  /** One line for programs, indented for people. */
  json(value: unknown, { compact = false }: { compact?: boolean }): void {
    this.line(stringifyJson(value, compact ? undefined : 2));
  }

  /**
   * Exits when output cannot be written, as on a full disk. An exception would only reach the run's output callback.
   */
  #exitOnWriteError(error: unknown): never {
    if (this !== stderr) stderr.line(`error: Cannot write the output: ${messageOf(error)}.`);
    Deno.exit(EXIT.error);
  }
}

export const stdout: Output = new Output(Deno.stdout);
export const stderr: Output = new Output(Deno.stderr);

export function warn(message: string): void {
  stderr.line(`warning: ${message}`);
}

export function printNotice({ level, message }: Notice): void {
  if (level === "warning") warn(message);
  else stderr.line(message);
}
