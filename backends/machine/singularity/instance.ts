import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { settlesWithin, untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { type Channel, type ExecOptions, IS_HELD, type RemoteTransport } from "../remote/transport.ts";
import { type Apptainer, errorTail, lockFile } from "./apptainer.ts";
import SCRIPT from "./instance.sh" with { type: "text" };
import { InstanceChannel } from "./instance_channel.ts";

/** An instance that has just been lost may still be listed for a moment. */
const RESTART_DELAYS_MS = [0, 200, 1000];

/** How long scripts get to notice that their input has ended, before checking whether any still holds the instance. */
const EXIT_WAIT_MS = 1000;

export interface InstancePlan {
  apptainer: Apptainer;
  name: string;
  /** An existing folder here, for its locks and its /tmp. A throwaway's is removed with it. */
  stateFolder: string;
  isThrowaway: boolean;
  /** The options and the image for `instance start`. */
  args: readonly string[];
  workspace: string;
}

/** One host's use of an instance. `instance.sh` explains how hosts share it. */
export class Instance implements RemoteTransport {
  readonly folder: string;
  readonly #plan: InstancePlan;
  readonly #hostLock: Deno.FsFile;
  readonly #channels = new Set<InstanceChannel>();
  #starting?: Promise<void>;
  #disposal?: Promise<void>;

  static async open(plan: InstancePlan, signal: AbortSignal): Promise<Instance> {
    const instance = new Instance(plan, await lockFile(join(plan.stateFolder, "hosts.lock"), "shared", signal));

    try {
      await untilAborted(instance.#start(), signal);
      return instance;
    } catch (error) {
      await instance[Symbol.asyncDispose]();
      throw error;
    }
  }

  private constructor(plan: InstancePlan, hostLock: Deno.FsFile) {
    this.folder = plan.workspace;
    this.#plan = plan;
    this.#hostLock = hostLock;
  }

  async exec(script: string, { signal }: ExecOptions): Promise<Channel> {
    const delays = [...RESTART_DELAYS_MS];

    while (true) {
      this.#requireOpen(signal);
      const channel = new InstanceChannel(this.#plan.apptainer, this.#plan.name, script);
      this.#channels.add(channel);
      channel.ended.then(() => this.#channels.delete(channel));

      const startError = await channel.begin(signal);
      if (startError === undefined) return channel;

      const pause = delays.shift();
      if (pause === undefined) {
        throw new ToolError("unavailable", `Could not run bash in the container. Its image needs bash. ${startError}`);
      }
      await delay(pause);
      this.#requireOpen(signal);
      await untilAborted(this.#start(), signal);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#disposal ??= this.#release();
  }

  #requireOpen(signal: AbortSignal): void {
    signal.throwIfAborted();
    if (this.#disposal) throw new ToolError("unavailable", "The container has been closed.");
  }

  #start(): Promise<void> {
    return this.#starting ??= this.#manage("start").then(({ success, stderr }) => {
      if (success) return;

      const cause = errorTail(new TextDecoder().decode(stderr));
      throw new ToolError("unavailable", `The container did not start. Check terminal.singularity. ${cause}`);
    }).finally(() => this.#starting = undefined);
  }

  async #release(): Promise<void> {
    await this.#starting?.catch(() => {});

    const endings = [...this.#channels].map((channel) => channel.close().then(() => channel.ended));
    await settlesWithin(Promise.all(endings), EXIT_WAIT_MS);

    this.#hostLock.close();
    await this.#manage("release");
  }

  /** In a session of its own, so that it finishes, and its keeper lives on, whatever becomes of the host. */
  #manage(action: "start" | "release"): Promise<Deno.CommandOutput> {
    const { apptainer, name, stateFolder, isThrowaway, args } = this.#plan;
    const kind = isThrowaway ? "throwaway" : "shared";

    return new Deno.Command("/bin/sh", {
      args: ["-c", SCRIPT, "talaria-keeper", action, apptainer.path, name, stateFolder, kind, IS_HELD, ...args],
      cwd: "/",
      env: apptainer.env,
      clearEnv: true,
      detached: true,
      stdin: "null",
      stdout: "null",
      stderr: "piped",
    }).spawn().output();
  }
}
