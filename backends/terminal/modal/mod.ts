import type { ModalClient, Sandbox } from "modal";
import type { Notify } from "../../../runtime/notice.ts";
import { ToolError } from "../../../runtime/tool_error.ts";
import { untilAborted } from "../../../runtime/until_aborted.ts";
import { type Channel, type ExecOptions, IS_HELD, type Remote, type RemoteNeeds } from "../../remote/remote.ts";
import { channelOf } from "./channel.ts";
import { createClient, explain } from "./client.ts";
import type { ModalConfig } from "./config.ts";
import KEEP_AWAKE from "./keep_awake.sh" with { type: "text" };
import { type Plan, planSandbox } from "./plan.ts";
import { findOrCreate, isRunning } from "./sandboxes.ts";

/** Less than the shortest idle timeout, and enough for a run of calls to share one keeper. */
const KEEPER_DELAY_MS = 500;
const DISPOSE_WAIT_MS = 15_000;

export async function openModal(needs: RemoteNeeds<ModalConfig>): Promise<Remote> {
  needs.signal.throwIfAborted();
  const remote = new ModalRemote(createClient(needs), planSandbox(needs), needs.notify);

  try {
    await untilAborted(remote.wake(), needs.signal);
    return remote;
  } catch (error) {
    void remote[Symbol.asyncDispose]();
    throw error;
  }
}

class ModalRemote implements Remote {
  readonly isMetered = true;
  readonly folder: string;

  readonly #client: ModalClient;
  readonly #plan: Plan;
  readonly #notify: Notify;
  readonly #channels = new Set<Channel>();
  #sandbox: Sandbox | undefined;
  #waking: Promise<Sandbox> | undefined;
  #keeperTimer: ReturnType<typeof setTimeout> | undefined;
  #disposal: Promise<void> | undefined;

  constructor(client: ModalClient, plan: Plan, notify: Notify) {
    this.folder = plan.folder;
    this.#client = client;
    this.#plan = plan;
    this.#notify = notify;
  }

  async exec(script: string, { signal }: ExecOptions): Promise<Channel> {
    signal.throwIfAborted();

    // A start that fails may have run the script, so the sandbox is checked before it and nothing is retried after.
    const sandbox = await untilAborted(this.wake(), signal);
    const starting = this.#start(sandbox, script);

    try {
      return await untilAborted(starting, signal);
    } catch (error) {
      starting.then((channel) => channel.close(), () => {});
      throw error;
    }
  }

  wake(): Promise<Sandbox> {
    if (this.#disposal) return Promise.reject(new ToolError("unavailable", "The Modal backend has been closed."));

    return this.#waking ??= this.#running()
      .catch((error: unknown) => Promise.reject(explain(error, "start a sandbox")))
      .finally(() => this.#waking = undefined);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#disposal ??= untilAborted(this.#release(), AbortSignal.timeout(DISPOSE_WAIT_MS)).catch((error) => {
      this.#notify({ level: "warning", message: explain(error, "end the sandbox").message });
    });
  }

  async #running(): Promise<Sandbox> {
    if (this.#sandbox) {
      if (await isRunning(this.#sandbox)) return this.#sandbox;
      if (!this.#plan.kept) {
        throw new ToolError("unavailable", "This row's Modal sandbox has ended, with its files. Run the row again.");
      }

      this.#sandbox.detach();
      this.#sandbox = undefined;
    }

    return this.#sandbox = await findOrCreate(this.#client, this.#plan, this.#notify);
  }

  async #start(sandbox: Sandbox, script: string): Promise<Channel> {
    const process = await sandbox.exec(["bash", "-c", script], { mode: "binary" })
      .catch((error: unknown) => Promise.reject(explain(error, "start the command")));

    const channel = channelOf(process, () => {
      this.#channels.delete(channel);
      if (!this.#plan.kept || this.#disposal) return;

      this.#keeperTimer ??= setTimeout(() => this.#keepAwake(), KEEPER_DELAY_MS);
    });
    this.#channels.add(channel);
    return channel;
  }

  /** Whatever just ran may have left a background process. If the sandbox has ended, there is none to keep. */
  async #keepAwake(): Promise<void> {
    this.#keeperTimer = undefined;
    const command = ["bash", "-c", KEEP_AWAKE, "talaria-keep-awake", IS_HELD];
    await this.#sandbox?.exec(command, { stdout: "ignore", stderr: "ignore" }).catch(() => {});
  }

  async #release(): Promise<void> {
    const isKeeperDue = this.#keeperTimer !== undefined || this.#channels.size > 0;
    clearTimeout(this.#keeperTimer);
    await Promise.allSettled([this.#waking, ...[...this.#channels].map((channel) => channel.close())]);

    try {
      if (!this.#plan.kept) await this.#sandbox?.terminate();
      else if (isKeeperDue) await this.#keepAwake();
    } finally {
      this.#sandbox?.detach();
      this.#client.close();
    }
  }
}
