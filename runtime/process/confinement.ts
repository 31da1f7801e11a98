import { z } from "zod";
import { ERROR_CODES, ProcessDiedError, ToolError } from "../lib/errors.ts";
import { parseJson, stringifyJson } from "../lib/json.ts";
import { denoCommand, type DenoProgram } from "./deno_command.ts";
import { FramedChild, rejectFrame } from "./framed_child.ts";
import { type Frame, Kind, textOf } from "./frames.ts";
import type { Reaper } from "./reaper.ts";

export interface ConfinedProgram extends DenoProgram {
  /** What it is called in errors. */
  name: string;
  /** If the host is killed, it is left to wind up its work and end, and is not killed too. */
  endsItself?: boolean;
}

interface Standing {
  cwd?: string;
  starting: Promise<ConfinedProcess>;
}

/** The processes in which tools do their work, each holding no more than the Deno permissions that it was given. */
export class Confinement implements AsyncDisposable {
  readonly #cacheDir: string;
  readonly #reaper: Reaper;
  readonly #closing = new AbortController();
  readonly #standing = new Map<string, Standing>();

  constructor(cacheDir: string, reaper: Reaper) {
    this.#cacheDir = cacheDir;
    this.#reaper = reaper;
  }

  /** Asks the one process that runs this program with these permissions, starting it if it is not running. */
  async request(program: ConfinedProgram, message: unknown, signal?: AbortSignal): Promise<unknown> {
    return await (await this.standing(program)).request(message, signal);
  }

  /** That process itself, for requests that must all go to the same one. */
  async standing(program: ConfinedProgram): Promise<ConfinedProcess> {
    const key = JSON.stringify(program);
    const standing = () => this.#standing.getOrInsertComputed(key, () => this.#startStanding(program));

    const known = standing();
    const process = await known.starting.catch(() => undefined);
    if (process?.alive) return process;

    if (this.#standing.get(key) === known) this.#standing.delete(key);
    return await standing().starting;
  }

  /** Asks a process that is started for this request alone. A live process cannot be given more permissions. */
  async requestOnce(program: ConfinedProgram, message: unknown, signal?: AbortSignal): Promise<unknown> {
    await using process = await this.#start(program);
    return await process.request(message, signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.all(Array.from(this.#standing.values(), stop));
  }

  /** First ends the processes whose folder is gone. Each row of a batch has its own, and would leave one behind. */
  #startStanding(program: ConfinedProgram): Standing {
    const orphans = Array.from(this.#standing).filter(([, { cwd }]) => cwd !== undefined && isGone(cwd));
    for (const [key] of orphans) this.#standing.delete(key);

    const stopped = Promise.all(orphans.map(([, orphan]) => stop(orphan)));
    return { cwd: program.cwd, starting: stopped.then(() => this.#start(program)) };
  }

  async #start(program: ConfinedProgram): Promise<ConfinedProcess> {
    const reaper = program.endsItself ? undefined : this.#reaper;
    const child = await FramedChild.spawn(denoCommand(program, this.#cacheDir), reaper, this.#closing.signal);
    return new ConfinedProcess(child, program.name);
  }
}

async function stop({ starting }: Standing): Promise<void> {
  await using _process = await starting.catch(() => undefined);
}

function isGone(folder: string): boolean {
  try {
    return !Deno.statSync(folder).isDirectory;
  } catch (error) {
    return error instanceof Deno.errors.NotFound;
  }
}

/** How long a cancelled request may go on before its process is taken to be stuck. */
const STUCK_AFTER_MS = 2000;

const failure = z.object({ code: z.enum(ERROR_CODES).catch("failed"), message: z.string() });

/** Answers what the child asks while it works on a request. Never rejects. */
type OnQuestion = (question: unknown) => Promise<unknown>;

/** A child that serves requests within its Deno permissions. `serve_requests.ts` is its other half. */
export class ConfinedProcess implements AsyncDisposable {
  readonly #child: FramedChild;
  readonly #pending = new Map<number, PromiseWithResolvers<Frame> & { onQuestion?: OnQuestion }>();
  #lastId = 0;
  #died?: ProcessDiedError;

  /** `name` is what the process is called in errors. */
  constructor(child: FramedChild, name: string) {
    this.#child = child;
    child.onFrame = (frame) => this.#receive(frame);
    child.setIdle(true);

    child.ended.then((how) => {
      this.#died = new ProcessDiedError("failed", `The process of ${name} ${how}`);
      for (const { reject } of this.#pending.values()) reject(this.#died);
    });
  }

  get alive(): boolean {
    return !this.#child.stopped;
  }

  /** The request and its answer are JSON data. A failure is a `ToolError`. */
  async request(message: unknown, signal?: AbortSignal, onQuestion?: OnQuestion): Promise<unknown> {
    signal?.throwIfAborted();
    if (this.#died) throw this.#died;

    const id = ++this.#lastId;
    const answer = Promise.withResolvers<Frame>();
    let stuck: ReturnType<typeof setTimeout> | undefined;
    const cancel = () => {
      this.#child.send(Kind.cancel, id, "");
      stuck = setTimeout(() => this.#child.kill(), STUCK_AFTER_MS);
    };

    this.#pending.set(id, { ...answer, onQuestion });
    this.#child.setIdle(false);
    signal?.addEventListener("abort", cancel);

    try {
      this.#child.send(Kind.call, id, stringifyJson(message));
      return readAnswer(await answer.promise);
    } finally {
      clearTimeout(stuck);
      signal?.removeEventListener("abort", cancel);
      this.#pending.delete(id);
      if (this.alive) this.#child.setIdle(this.#pending.size === 0);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#child[Symbol.asyncDispose]();
  }

  #receive(frame: Frame): void {
    const { resolve, onQuestion } = this.#pending.get(frame.id) ?? rejectFrame(frame);
    if (frame.kind !== Kind.call) return resolve(frame);

    const [number, question] = parseJson(textOf(frame), { envelope: 1 }) as [number, unknown];
    (onQuestion ?? rejectFrame(frame))(question).then((answer) =>
      this.#child.send(Kind.reply, frame.id, stringifyJson([number, answer]))
    );
  }
}

function readAnswer(frame: Frame): unknown {
  const answer = parseJson(textOf(frame));
  if (frame.kind === Kind.reply) return answer;

  const { code, message } = failure.parse(answer);
  throw new ToolError(code, message);
}
