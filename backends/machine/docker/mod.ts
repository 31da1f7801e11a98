import { settlesWithin, untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Channel, ExecOptions, RemoteDeps, RemoteTransport } from "../remote/transport.ts";
import type { DockerConfig } from "./config.ts";
import { packSecrets } from "./container_lease.ts";
import { sweep } from "./containers.ts";
import { type Engine, engineAt, isTransient } from "./engine.ts";
import { enterContainer, type EnteredContainer, type EnterOptions } from "./enter_container.ts";
import { execIn } from "./exec_channel.ts";
import { planContainer } from "./plan.ts";

/** Makes or joins the workspace's container, pulling its image if the engine lacks it. */
export async function openDocker(deps: RemoteDeps<DockerConfig>): Promise<RemoteTransport> {
  const { config, env, throwaway, notify, signal } = deps;
  const remote = new DockerTransport(engineAt(config.host, env), {
    plan: planContainer(deps),
    secrets: await packSecrets(deps),
    isShared: throwaway === undefined,
    isPersistent: config.persistent ?? true,
    notify,
  });

  try {
    await remote.open(signal);
    return remote;
  } catch (error) {
    await remote[Symbol.asyncDispose]();
    throw error;
  }
}

/** An engine that has stopped answering must not keep the host from ending. */
const CLEAN_UP_MS = 15_000;
const MAX_ATTEMPTS = 3;

type Settings = Omit<EnterOptions, "docker" | "signal"> & { isPersistent: boolean };

class DockerTransport implements RemoteTransport {
  readonly folder: string;

  readonly #engine: Engine;
  readonly #options: EnterOptions;
  readonly #isPersistent: boolean;
  readonly #disposal = new AbortController();
  readonly #channels = new Set<Channel>();
  #machine: Promise<EnteredContainer> | undefined;

  constructor(engine: Engine, { isPersistent, ...options }: Settings) {
    this.folder = options.plan.folder;
    this.#engine = engine;
    this.#options = { ...options, docker: engine.docker, signal: this.#disposal.signal };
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
    machine?.then((entered) => entered.lease.drop(), () => {});
  }

  async #attempt<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
    try {
      return await untilAborted(work, signal);
    } catch (error) {
      signal.throwIfAborted();
      throw this.#engine.failure(error);
    }
  }

  #enter(): Promise<EnteredContainer> {
    return this.#machine ??= enterContainer(this.#options).catch((error) => {
      this.#machine = undefined;
      throw error;
    });
  }

  async #start(command: string[], hasOwnContainer: boolean, signal: AbortSignal): Promise<Channel> {
    for (let tries = 1;; tries++) {
      const entering = this.#enter();
      const machine = await entering;
      signal.throwIfAborted();

      try {
        if (!machine.lease.isLost) {
          return hasOwnContainer
            ? await this.#startInOwnContainer(machine, command)
            : await this.#startIn(machine, command);
        }
      } catch (error) {
        if (!isTransient(error) || tries >= MAX_ATTEMPTS) throw error;
      }

      // A new container would be empty, and the row would be scored as if the model had done nothing.
      if (!this.#options.isShared) {
        throw new ToolError("unavailable", "The Docker container was lost, with this row's files. Run the row again.");
      }
      if (this.#machine === entering) this.#forget(machine);
    }
  }

  #forget(machine: EnteredContainer): void {
    this.#machine = undefined;
    cleanUp(machine.lease.drop().then(() => machine[Symbol.asyncDispose]()));
    this.#options.notify({ level: "warning", message: "The Docker container was lost, so another is being started." });
  }

  async #startInOwnContainer(machine: EnteredContainer, command: string[]): Promise<Channel> {
    const { plan } = this.#options;
    const HostConfig = { ...plan.options.HostConfig, Binds: [], Mounts: [], VolumesFrom: [machine.container.id] };
    const own = { ...plan, ownsFolder: false, options: { ...plan.options, HostConfig } };
    const ownContainer = await enterContainer({ ...this.#options, plan: own, isShared: false });

    try {
      return await this.#startIn(ownContainer, command, ownContainer);
    } catch (error) {
      await cleanUp(ownContainer[Symbol.asyncDispose]());
      throw error;
    }
  }

  async #startIn({ container }: EnteredContainer, command: string[], ownContainer?: AsyncDisposable): Promise<Channel> {
    const exec = await execIn(container, command);
    let closing: Promise<void> | undefined;

    const channel: Channel = {
      stdin: exec.stdin,
      stdout: exec.stdout,
      stderr: exec.stderr,
      hasOwnContainer: ownContainer !== undefined,
      close: () =>
        closing ??= exec.close()
          .then(() => cleanUp(ownContainer?.[Symbol.asyncDispose]()))
          .then(() => void this.#channels.delete(channel)),
    };

    this.#channels.add(channel);
    if (this.#disposal.signal.aborted) await channel.close();
    return channel;
  }
}

/** A failure here is made up for by the container's own watcher, or by the next sweep. */
async function cleanUp(work: PromiseLike<void> | undefined): Promise<void> {
  if (work) await settlesWithin(work, CLEAN_UP_MS);
}
