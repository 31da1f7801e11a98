import { setTimeout as sleep } from "node:timers/promises";
import { settlesWithin } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import type { Shell } from "../shell/terminal_backend.ts";
import { MARK, newMark, type Pieces, splitAt, upToMark } from "./marks.ts";
import type { Channel } from "./transport.ts";
import wrapperSource from "./wrapper.sh" with { type: "text" };

/** The script that a transport runs for every shell. */
export const WRAPPER: string = withoutComments(wrapperSource);

const KILLED = 137;

/** How long to wait for a killed shell to report its exit, before its channel is closed. */
const KILL_TIMEOUT_MS = 10_000;

/** How often to poll jobs that outlived their shell. Once they are gone, their group's id may be reused. */
const WATCH_INTERVAL_MS = 3000;

const MAX_NOTE_BYTES = MIB;
const BUFFER = new ByteLengthQueuingStrategy({ highWaterMark: MIB });

/** Acts on a shell's processes from outside its channel. A shell is named as `GROUP:SESSION`. */
export interface ShellSupervisor {
  /** Aborts when the connection is closed, which kills every shell's jobs. */
  closing: AbortSignal;
  watch(shell: string): Disposable;
  kill(shell: string): Promise<void>;
  /** Absent on a metered machine, which polling would keep awake. */
  hasJobs?(shell: string): Promise<boolean>;
}

/** A bash on another machine, behind `wrapper.sh`. */
export class RemoteShell implements Shell {
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;
  readonly exited: Promise<number>;
  /** Whether its channel has ended. */
  isOver = false;

  readonly #channel: Channel;
  readonly #supervisor: ShellSupervisor;
  readonly #mark = newMark();
  /** Resolves to `undefined` if the shell never started, or if the supervisor cannot reach it. */
  readonly #name = Promise.withResolvers<string | undefined>();
  readonly #gone = Promise.withResolvers<void>();
  readonly #over = new AbortController();
  #watch?: Disposable;
  #killing?: Promise<void>;
  /** The output before the first mark, kept for the error message in case the shell never starts. */
  #startupOutput = "";

  constructor(
    channel: Channel,
    supervisor: ShellSupervisor,
    script: string,
    variables: Readonly<Record<string, string>>,
  ) {
    this.#channel = channel;
    this.#supervisor = supervisor;

    const exports = Object.entries(variables).map(([name, value]) => `export ${name}=${quote(value)}\n`);
    const input = channel.stdin.getWriter();
    input.write(new TextEncoder().encode(`${exports.join("")}mark=${quote(this.#mark)} script=${quote(script)}\0`))
      .catch(() => {});
    this.stdin = new WritableStream({ write: (bytes) => input.write(bytes), close: () => input.close() });

    const [stdout, stderr] = [0, 1].map(() => new TransformStream<Uint8Array, Uint8Array>({}, undefined, BUFFER));
    this.stdout = stdout!.readable;
    this.stderr = stderr!.readable;

    this.exited = this.#follow(stdout!.writable.getWriter(), stderr!.writable.getWriter());
    this.exited.catch(() => {});
  }

  gone(): Promise<void> {
    return this.#gone.promise;
  }

  kill(): Promise<void> {
    return this.#killing ??= this.#kill();
  }

  async #kill(): Promise<void> {
    if (this.#over.signal.aborted) return;

    const ending = this.#name.promise.then(async (name) => {
      if (name === undefined) return;
      await this.#supervisor.kill(name);
      await this.exited;
    });
    await settlesWithin(ending, KILL_TIMEOUT_MS);

    await this.#channel.close();
    this.#release();
  }

  async #follow(stdout: Writer, stderr: Writer): Promise<number> {
    const [, ending] = await Promise.all([this.#passOutput(stdout), this.#passErrors(stderr)])
      .catch(() => [])
      .finally(() => this.#channel.close());
    this.isOver = true;
    for (const writer of [stdout, stderr]) writer.close().catch(() => {});
    this.#name.resolve(undefined);

    const name = await this.#name.promise;
    if (name === undefined) this.#release();
    else if (ending === undefined) this.#supervisor.kill(name).catch(() => {}).then(() => this.#release());
    else if (ending.endsWith("with jobs")) this.#watchJobs(name);
    else this.#release();

    if (ending !== undefined) return parseInt(ending);
    if (this.#killing) return KILLED;
    throw backendLost(this.#startupOutput);
  }

  async #passOutput(writer: Writer): Promise<void> {
    const pieces = splitAt(this.#mark, this.#channel.stdout);
    if (await upToMark(pieces, MAX_NOTE_BYTES)) await pass(pieces, writer);
  }

  /** Forwards stderr, and returns the wrapper's note of how the script ended. */
  async #passErrors(writer: Writer): Promise<string | undefined> {
    const pieces = splitAt(this.#mark, this.#channel.stderr);
    const note = async () => (await upToMark(pieces, MAX_NOTE_BYTES))?.toString();

    for (let next = await pieces.next(); !next.done && next.value !== MARK; next = await pieces.next()) {
      this.#startupOutput = (this.#startupOutput + new TextDecoder().decode(next.value)).slice(-500);
    }
    if (!await pass(pieces, writer)) return undefined;

    // The name must be validated, because it comes from the machine and is sent back as shell text.
    const name = await note() ?? "";
    const isInReach = /^[1-9]\d*:\d+$/.test(name) && !this.#channel.hasOwnContainer;
    if (isInReach) this.#watch = this.#supervisor.watch(name);
    this.#name.resolve(isInReach ? name : undefined);
    this.#startupOutput = "";

    return await pass(pieces, writer) ? await note() : undefined;
  }

  async #watchJobs(name: string): Promise<void> {
    const { hasJobs, closing } = this.#supervisor;
    if (!hasJobs) return;
    const signal = AbortSignal.any([this.#over.signal, closing]);

    try {
      do await sleep(WATCH_INTERVAL_MS, undefined, { signal }); while (await hasJobs(name));
    } catch {
      // They were killed, or went with their machine.
    }
    this.#release();
  }

  #release(): void {
    this.#over.abort();
    this.#watch?.[Symbol.dispose]();
    this.#watch = undefined;
    this.#gone.resolve();
  }
}

type Writer = WritableStreamDefaultWriter<Uint8Array>;

/** Forwards everything up to the next mark, and returns whether there was one. */
async function pass(pieces: Pieces, writer: Writer): Promise<boolean> {
  for (let next = await pieces.next(); !next.done; next = await pieces.next()) {
    if (next.value === MARK) return true;
    await writer.write(next.value).catch(() => {});
  }
  return false;
}

export function backendLost(startupOutput = ""): ToolError {
  const output = startupOutput.trim() && ` It said: ${startupOutput.trim()}`;
  return new ToolError(
    "outcome_unknown",
    "The backend was lost while this was under way, so it may or may not have had its effect. It was not run again. " +
      `Check what it did: the next call connects anew.${output}`,
  );
}
