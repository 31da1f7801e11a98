/** Node's `ChildProcess`, over one call: a program gets all its input at its start, and gives its output at its end. */

import { type Buffer, from } from "../node/buffer.ts";
import { process } from "../node/process.ts";
import { joinBytes } from "../web/text_coding.ts";
import { exports as EventEmitter } from "./events.ts";
import { abortError } from "./node_errors.ts";
import { type Command, modeOf, type Outcome, run } from "./terminal_call.ts";

const LATE_INPUT =
  "The program has already started. Write all of its input straight after starting it, or pipe a stream to it.";

class OutputStream extends EventEmitter {
  readonly #ended = Promise.withResolvers<(Buffer | string)[]>();
  #encoding?: string;

  setEncoding(encoding: string): this {
    this.#encoding = encoding;
    return this;
  }

  pipe<Target extends { write(chunk: unknown): unknown; end(): unknown }>(target: Target, { end = true } = {}): Target {
    Object(target).emit?.("pipe", this);
    this.on("data", (chunk) => target.write(chunk));
    if (end && ![process.stdout, process.stderr].includes(target as never)) this.on("end", () => target.end());
    return target;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer | string> {
    yield* await this.#ended.promise;
  }

  finish(bytes: Buffer): void {
    const chunks = bytes.length === 0 ? [] : [this.#encoding ? bytes.toString(this.#encoding) : bytes];
    for (const chunk of chunks) this.emit("data", chunk);

    this.#ended.resolve(chunks);
    this.emit("end");
    this.emit("close");
  }
}

class InputStream extends EventEmitter {
  writable = true;
  readonly #ended = Promise.withResolvers<void>();
  #parts: Buffer[] | undefined = [];
  #isPiped = false;

  constructor() {
    super();
    this.on("pipe", () => this.#isPiped = true);
  }

  write(chunk: string | Uint8Array, ...rest: unknown[]): boolean {
    if (!this.#parts) throw new Error(LATE_INPUT);

    this.#parts.push(from(chunk, typeof rest[0] === "string" ? rest[0] : undefined));
    if (typeof rest.at(-1) === "function") process.nextTick(rest.at(-1) as () => void);
    return true;
  }

  end(...args: unknown[]): this {
    if (typeof args.at(-1) === "function") this.once("finish", args.pop() as () => void);
    if (args[0] !== undefined && args[0] !== null) this.write(...args as [string]);

    if (this.writable) process.nextTick(() => this.emit("finish"));
    return this.destroy();
  }

  destroy(): this {
    if (this.writable) process.nextTick(() => this.emit("close"));
    this.writable = false;
    this.#ended.resolve();
    return this;
  }

  /** Returns all the input. If a stream is piped here, it waits for the end of that. */
  async take(): Promise<Uint8Array | undefined> {
    if (this.#isPiped) await this.#ended.promise;

    const parts = this.#parts!;
    this.#parts = undefined;
    return parts.length > 0 ? joinBytes(parts) : undefined;
  }
}

export class ChildProcess extends EventEmitter {
  readonly stdin: InputStream | null;
  readonly stdout: OutputStream | null;
  readonly stderr: OutputStream | null;
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  readonly #started: Promise<ReturnType<typeof run>>;
  #hasEnded = false;

  /** With `onEnd`, a failure goes to that callback, and is not an `error` event. */
  constructor(command: Command, onEnd?: (outcome: Outcome) => void) {
    super();
    const { options } = command;
    this.stdin = modeOf(options, 0) === "pipe" ? new InputStream() : null;
    this.stdout = modeOf(options, 1) === "pipe" ? new OutputStream() : null;
    this.stderr = modeOf(options, 2) === "pipe" ? new OutputStream() : null;

    options.signal?.throwIfAborted();
    options.signal?.addEventListener("abort", () => this.kill());

    // The script has until its next `await` to write the input, or to pipe a stream to it.
    this.#started = Promise.resolve().then(() => this.stdin?.take())
      .then((input) => run({ ...command, options: { ...options, input } }));
    this.#started.then(({ outcome }) => outcome).then((outcome) => this.#end(outcome, command, onEnd));
  }

  kill(signal = "SIGTERM"): boolean {
    if (this.#hasEnded) return false;

    this.stdin?.destroy();
    this.#started.then(({ kill }) => kill(String(signal)));
    return this.killed = true;
  }

  #end(outcome: Outcome, { options }: Command, onEnd?: (outcome: Outcome) => void): void {
    this.#hasEnded = true;
    this.exitCode = outcome.status;
    this.signalCode = outcome.signal;

    if (options.signal?.aborted) {
      outcome.error = abortError(options.signal);
    } else if (outcome.error?.code === "ETIMEDOUT" && options.timeout) {
      // In Node, a timeout that the script asked for is just a kill.
      outcome.error = undefined;
      this.killed = true;
    }

    const hasRun = outcome.status !== null || outcome.signal !== null;
    if (hasRun) this.emit("spawn");
    if (outcome.error && !onEnd) this.emit("error", outcome.error);

    printInherited(outcome, options);
    this.stdout?.finish(outcome.stdout);
    this.stderr?.finish(outcome.stderr);

    if (hasRun) this.emit("exit", outcome.status, outcome.signal);
    onEnd?.(outcome);
    this.emit("close", outcome.status, outcome.signal);
  }
}

export function printInherited({ stdout, stderr }: Outcome, options: Command["options"]): void {
  if (modeOf(options, 1) === "inherit") process.stdout.write(stdout);
  if (modeOf(options, 2) === "inherit") process.stderr.write(stderr);
}
