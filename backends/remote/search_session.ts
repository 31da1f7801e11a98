import { Buffer } from "node:buffer";
import { MIB } from "../../runtime/limits.ts";
import { ToolError } from "../../runtime/tool_error.ts";
import type { SearchOutcome } from "../files/file_search.ts";
import { readComplaints, ripgrepOutcome } from "../files/run_ripgrep.ts";
import type { Shell } from "../terminal/terminal_backend.ts";

const MAX_RECEIVED_BYTES = 128 * MIB;

export type Verb = "locate" | "list" | "rules" | "text" | "bytes" | "argument" | "rg";
export type Request = readonly [Verb, Uint8Array];

export interface SearchRecord {
  letter: string;
  value: Buffer;
}

export function tooLarge(what: string): ToolError {
  return new ToolError(
    "failed",
    `The machine has no ripgrep, and searching this without one would copy more than ${what}. ` +
      "Narrow the path or the glob, or install ripgrep there.",
  );
}

export function garbled(): ToolError {
  return new ToolError("failed", "The machine's answer to the search makes no sense. Check that its bash works.");
}

/** A conversation with `search_server.sh`, which says what its requests and records are. */
export class SearchSession implements AsyncDisposable {
  readonly #shell: Shell;
  readonly #signal: AbortSignal;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #output: ReadableStreamDefaultReader<Uint8Array>;
  readonly #complaints: Promise<string>;
  readonly #stop = () => void this.#shell.kill().catch(() => {});
  #unread: Uint8Array = new Uint8Array(0);
  #received = 0;

  constructor(shell: Shell, signal: AbortSignal) {
    this.#shell = shell;
    this.#signal = signal;
    this.#input = shell.stdin.getWriter();
    this.#output = shell.stdout.getReader();
    this.#complaints = readComplaints(shell.stderr).catch(() => "");

    shell.exited.catch(() => {});
    signal.addEventListener("abort", this.#stop);
    if (signal.aborted) this.#stop();
  }

  /** It does not wait, as the server stops reading while its answers go unread. A failure shows in the answers. */
  send(requests: readonly Request[]): void {
    const end = new Uint8Array(1);
    const parts = requests.flatMap(([verb, argument]) => [Buffer.from(verb), end, argument, end]);
    if (parts.length > 0) this.#input.write(Buffer.concat(parts)).catch(() => {});
  }

  /** The records of the next answer, all of which must be taken. */
  async *answer(): AsyncGenerator<SearchRecord> {
    while (true) {
      const record = await this.#record();
      if (record.letter === ".") return;
      yield record;
    }
  }

  /** Runs the machine's own ripgrep, which ends the conversation. */
  async ripgrep(args: readonly string[], consume: (chunk: Uint8Array) => void): Promise<SearchOutcome> {
    this.send([...args.map((arg): Request => ["argument", Buffer.from(arg)]), ["rg", new Uint8Array(0)]]);

    for (let chunk = await this.#read(); chunk; chunk = await this.#read()) consume(chunk);
    return ripgrepOutcome(await this.#status(), await this.#complaints);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#signal.removeEventListener("abort", this.#stop);
    await this.#shell.kill();
    await Promise.allSettled([this.#input.abort(), this.#output.cancel(), this.#complaints]);
  }

  async #record(): Promise<SearchRecord> {
    const parts: Uint8Array[] = [];
    let end: number;

    while ((end = this.#unread.indexOf(0)) === -1) {
      parts.push(this.#unread);
      this.#unread = await this.#read() ?? await this.#endedEarly();
      this.#received += this.#unread.length;
      if (this.#received > MAX_RECEIVED_BYTES) throw tooLarge(`${MAX_RECEIVED_BYTES / MIB} MiB`);
    }

    const bytes = Buffer.concat([...parts, this.#unread.subarray(0, end)]);
    this.#unread = this.#unread.subarray(end + 1);
    return { letter: bytes.toString("latin1", 0, 1), value: bytes.subarray(1) };
  }

  async #read(): Promise<Uint8Array | undefined> {
    const { value } = await this.#output.read();
    this.#signal.throwIfAborted();
    return value;
  }

  async #status(): Promise<number> {
    try {
      return await this.#shell.exited;
    } catch (cause) {
      throw new ToolError("unavailable", "The machine was lost during the search. Try again.", { cause });
    } finally {
      this.#signal.throwIfAborted();
    }
  }

  async #endedEarly(): Promise<never> {
    const status = await this.#status();
    throw new ToolError("failed", `The search ended early, with status ${status}. ${await this.#complaints}`.trim());
  }
}
