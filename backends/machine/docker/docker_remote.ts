import { settlesWithin, untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Channel, ExecOptions, RemoteTransport } from "../remote/transport.ts";
import { sweep } from "./containers.ts";
import { type Engine, isInFlux } from "./engine.ts";
import { enterContainer, type Entered, type Entry } from "./enter_container.ts";
import { execIn } from "./exec_channel.ts";

/** An engine that has stopped answering must not keep the host from ending. */
const CLEAN_UP_MS = 15_000;
const MOST_TRIES = 3;

type Settings = Omit<Entry, "docker" | "signal"> & { isPersistent: boolean };

export class DockerRemote implements RemoteTransport {
  readonly folder: string;

  readonly #engine: Engine;
  readonly #entry: Entry;
  readonly #isPersistent: boolean;
  readonly #disposal = new AbortController();
  readonly #channels = new Set<Channel>();
  #machine: Promise<Entered> | undefined;

  constructor(engine: Engine, { isPersistent, ...entry }: Settings) {
    this.folder = entry.plan.folder;
    this.#engine = engine;
    this.#entry = { ...entry, docker: engine.docker, signal: this.#disposal.signal };
    this.#isPersistent = isPersistent;
  }

  async open(signal: AbortSignal): Promise<void> {
    await this.#attempt(sweep(this.#engine.docker), signal);
    await this.#attempt(this.#enter(), signal);
  }

  async exec(script: string, { signal, isCommand }: ExecOptions): Promise<Channel> {
    signal.throwIfAborted();
    const starting = this.#start(["bash", "-c", script], Boolean(isCommand) && !this.#isPersistent, signal);

    try {
      return await this.#attempt(starting, signal);
    } catch (error) {
      starting.then((channel) => channel.close(), () => {});
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposal.abort(new ToolError("unavailable", "The docker backend has been closed."));

    const machine = this.#machine;
    this.#machine = undefined;
    await Promise.all([...this.#channels].map((channel) => channel.close()));
    await cleanUp(machine?.then((entered) => entered[Symbol.asyncDispose]()));

    // If the engine gave no answer, the connection is still open.
    machine?.then((entered) => entered.hold.drop(), () => {});
  }

  async #attempt<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
    try {
      return await untilAborted(work, signal);
    } catch (error) {
      signal.throwIfAborted();
      throw this.#engine.failure(error);
    }
  }

  #enter(): Promise<Entered> {
    return this.#machine ??= enterContainer(this.#entry).catch((error) => {
      this.#machine = undefined;
      throw error;
    });
  }

  async #start(command: string[], isApart: boolean, signal: AbortSignal): Promise<Channel> {
    for (let tries = 1;; tries++) {
      const entering = this.#enter();
      const machine = await entering;
      signal.throwIfAborted();

      try {
        if (!machine.hold.isLost) {
          return isApart ? await this.#startApart(machine, command) : await this.#startIn(machine, command);
        }
      } catch (error) {
        if (!isInFlux(error) || tries >= MOST_TRIES) throw error;
      }

      if (this.#machine === entering) this.#forget(machine);
    }
  }

  #forget(machine: Entered): void {
    this.#machine = undefined;
    cleanUp(machine.hold.drop().then(() => machine[Symbol.asyncDispose]()));
    this.#entry.notify({ level: "warning", message: "The Docker container was lost, so another is being started." });
  }

  async #startApart(machine: Entered, command: string[]): Promise<Channel> {
    const { plan } = this.#entry;
    const HostConfig = { ...plan.options.HostConfig, Binds: [], Mounts: [], VolumesFrom: [machine.container.id] };
    const own = { ...plan, ownsFolder: false, options: { ...plan.options, HostConfig } };
    const apart = await enterContainer({ ...this.#entry, plan: own, isShared: false });

    try {
      return await this.#startIn(apart, command, apart);
    } catch (error) {
      await cleanUp(apart[Symbol.asyncDispose]());
      throw error;
    }
  }

  async #startIn({ container }: Entered, command: string[], apart?: AsyncDisposable): Promise<Channel> {
    const exec = await execIn(container, command);
    let closing: Promise<void> | undefined;

    const channel: Channel = {
      stdin: exec.stdin,
      stdout: exec.stdout,
      stderr: exec.stderr,
      isApart: apart !== undefined,
      close: () =>
        closing ??= exec.close()
          .then(() => cleanUp(apart?.[Symbol.asyncDispose]()))
          .then(() => void this.#channels.delete(channel)),
    };

    this.#channels.add(channel);
    if (this.#disposal.signal.aborted) await channel.close();
    return channel;
  }
}

/** What fails here is mended by the container's own watch, or by the next sweep. */
async function cleanUp(work: PromiseLike<void> | undefined): Promise<void> {
  if (work) await settlesWithin(work, CLEAN_UP_MS);
}
