import { Buffer } from "node:buffer";
import { CappedOutput } from "../../../../runtime/lib/capped_output.ts";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { MIB } from "../../../../runtime/lib/limits.ts";
import type { RawPath, RipgrepExit, Sample, Subfolder } from "../../files/search/search_folder.ts";
import type { Shell } from "../../shell/terminal_backend.ts";
import { newMark } from "../marks.ts";

export const MAX_COPIED_BYTES = 128 * MIB;
export const DENIED = "Permission denied (os error 13)";
/** At one depth. */
const MAX_SUBFOLDERS = 2_000_000;
const MAX_ERROR_OUTPUT_BYTES = 2000;

export type Verb =
  | "locate"
  | "list"
  | "subfolders"
  | "rules"
  | "text"
  | "sample"
  | "bytes"
  | "first"
  | "next"
  | "ripgrep";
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

function tooMuchToCopy(): ToolError {
  return tooLarge(`${MAX_COPIED_BYTES / MIB} MiB`);
}

export function malformedReply(): ToolError {
  return new ToolError("failed", "The machine's answer to the search makes no sense. Check that its bash works.");
}

/** A client of `server.sh`, which documents the requests and records. */
export class SearchSession implements AsyncDisposable {
  readonly #shell: Shell;
  readonly #signal: AbortSignal;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #output: ReadableStreamDefaultReader<Uint8Array>;
  readonly #errorOutput: Promise<string>;
  readonly #stop = () => void this.#shell.kill().catch(() => {});
  #unread: Uint8Array = new Uint8Array(0);

  constructor(shell: Shell, signal: AbortSignal) {
    this.#shell = shell;
    this.#signal = signal;
    this.#input = shell.stdin.getWriter();
    this.#output = shell.stdout.getReader();
    this.#errorOutput = readErrorOutput(shell.stderr).catch(() => "");

    shell.exited.catch(() => {});
    signal.addEventListener("abort", this.#stop);
    if (signal.aborted) this.#stop();
  }

  /**
   * Does not wait for the write, because the server stops reading while its answers are unread. Errors show in those.
   */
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

  /** The next answer, which is a file or the start of one. Past `maxBytes`, it throws. */
  async content(maxBytes: number): Promise<Sample> {
    const pieces: Uint8Array[] = [];
    let size = 0;
    let failure: Sample | undefined;

    for await (const { letter, value } of this.answer()) {
      if (letter === "t") pieces.push(value);
      else if (letter === "z") pieces.push(new Uint8Array(1));
      else if (letter === "b") pieces.push(Buffer.from(value.toString("latin1"), "base64"));
      else if (letter === "!") failure = { problem: DENIED };
      else if (letter === "-") failure = {};
      else throw malformedReply();

      if (!failure && (size += pieces.at(-1)!.length) > maxBytes) throw tooMuchToCopy();
    }
    return failure ?? { head: Buffer.concat(pieces) };
  }

  async sample(paths: readonly Uint8Array[], maxBytes: number): Promise<Sample[]> {
    this.send([["first", Buffer.from(String(maxBytes))], ...paths.map((path): Request => ["sample", path])]);

    const samples = [];
    for (const _ of paths) samples.push(await this.content(maxBytes));
    return samples;
  }

  async subfolders(paths: readonly RawPath[]): Promise<Subfolder[]> {
    this.send(paths.map((path) => ["subfolders", Buffer.from(`./${path}`, "latin1")]));

    const found = [];
    for (const _ of paths) {
      for await (const { letter, value } of this.answer()) {
        const path = value.toString("latin1", "./".length);
        if (found.push({ path, isLink: letter === "l" }) > MAX_SUBFOLDERS) throw malformedReply();
      }
    }
    return found;
  }

  /** Runs the machine's own ripgrep. */
  async ripgrep(args: readonly string[], consume: (chunk: Uint8Array) => void): Promise<RipgrepExit> {
    const mark = Buffer.from(newMark());
    this.send([...args.map((arg, at): Request => [at === 0 ? "first" : "next", Buffer.from(arg)]), ["ripgrep", mark]]);

    let output = Buffer.from(this.#unread);
    let end: number;
    while ((end = output.indexOf(mark)) === -1) {
      // What is held back may be the start of the mark.
      const safeLength = Math.max(output.length - mark.length, 0);
      consume(output.subarray(0, safeLength));
      output = Buffer.concat([output.subarray(safeLength), await this.#read() ?? await this.#endedEarly()]);
    }
    consume(output.subarray(0, end));
    this.#unread = output.subarray(end + mark.length);

    const [status, log] = [await this.#record(), await this.#record()];
    if (status.letter !== "s" || log.letter !== "e" || (await this.#record()).letter !== ".") throw malformedReply();
    return { code: Number(status.value.toString()), log: log.value.toString("latin1") };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#signal.removeEventListener("abort", this.#stop);
    await this.#shell.kill();
    await Promise.allSettled([this.#input.abort(), this.#output.cancel(), this.#errorOutput]);
  }

  async #record(): Promise<SearchRecord> {
    const parts: Uint8Array[] = [];
    let size = 0;
    let end: number;

    while ((end = this.#unread.indexOf(0)) === -1) {
      parts.push(this.#unread);
      this.#unread = await this.#read() ?? await this.#endedEarly();
      if ((size += this.#unread.length) > MAX_COPIED_BYTES) throw tooMuchToCopy();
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
    throw new ToolError("failed", `The search ended early, with status ${status}. ${await this.#errorOutput}`.trim());
  }
}

async function readErrorOutput(stream: ReadableStream<Uint8Array>): Promise<string> {
  const output = new CappedOutput(MAX_ERROR_OUTPUT_BYTES);
  for await (const chunk of stream) output.write(chunk);
  return output.text().trim();
}
