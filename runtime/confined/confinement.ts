import { denoCommand, type DenoProgram } from "../deno_command.ts";
import type { Reaper } from "../reaper.ts";
import { FramedChild } from "../sandbox/framed_child.ts";
import { ConfinedProcess } from "./confined_process.ts";

export interface ConfinedProgram extends DenoProgram {
  /** What it is called in errors. */
  name: string;
}

/** The processes in which tools do their work, each holding no more than the Deno permissions that it was given. */
export class Confinement implements AsyncDisposable {
  readonly #cacheDir: string;
  readonly #reaper: Reaper;
  readonly #closing = new AbortController();
  readonly #standing = new Map<string, Promise<ConfinedProcess>>();

  constructor(cacheDir: string, reaper: Reaper) {
    this.#cacheDir = cacheDir;
    this.#reaper = reaper;
  }

  /** Asks the one process that runs this program with these permissions, starting it if it is not running. */
  async request(program: ConfinedProgram, message: unknown, signal?: AbortSignal): Promise<unknown> {
    const key = JSON.stringify(program);

    const starting = this.#standing.getOrInsertComputed(key, () => this.#start(program));
    const process = await starting.catch(() => undefined);
    if (process?.alive) return await process.request(message, signal);

    if (this.#standing.get(key) === starting) this.#standing.delete(key);
    return await (await this.#standing.getOrInsertComputed(key, () => this.#start(program))).request(message, signal);
  }

  /** Asks a process that is started for this request alone. A live process cannot be given more permissions. */
  async requestOnce(program: ConfinedProgram, message: unknown, signal?: AbortSignal): Promise<unknown> {
    await using process = await this.#start(program);
    return await process.request(message, signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(
      Array.from(this.#standing.values(), async (process) => (await process)[Symbol.asyncDispose]()),
    );
  }

  async #start(program: ConfinedProgram): Promise<ConfinedProcess> {
    const child = await FramedChild.spawn(denoCommand(program, this.#cacheDir), this.#reaper, this.#closing.signal);
    return new ConfinedProcess(child, program.name);
  }
}
