import { ConfinedProcess } from "./confined_process.ts";
import { denoCommand, type DenoProgram } from "./deno_command.ts";
import { FramedChild } from "./framed_child.ts";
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
