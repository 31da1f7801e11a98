import { setTimeout as sleep } from "node:timers/promises";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import type { Ask } from "../../../../runtime/process/serve_requests.ts";
import { Writers } from "../changes/native_changes.ts";
import { libc } from "../posix/libc.ts";
import { localPosix } from "../posix/local_posix.ts";
import { type Posix, PosixError } from "../posix/posix.ts";
import { Channels } from "../script/channel.ts";
import {
  CancelledError,
  type HostReply,
  type HostRequest,
  posixThroughHost,
  type RunCall,
  type RunSpec,
  unwrapReply,
} from "./protocol.ts";
import { ServedRun, type SharedState } from "./served_run.ts";

/** When the host is killed, its commands are killed too. They must be gone before their work is rolled back. */
const COMMANDS_END_MS = 100;

export class ServedRuns {
  readonly #runs = new Map<string, Promise<ServedRun>>();
  readonly #shared: SharedState = { channels: new Channels(), kept: new Map(), writers: new Writers() };

  /** A sync can take seconds, so it runs on another thread if it would block other runs. */
  readonly #local: Posix = {
    ...localPosix,
    sync: async (fd, what) => {
      if (this.#runs.size === 1) localPosix.sync(fd, what);
      else if (await libc.fsyncAsync(fd) < 0) throw new PosixError("EIO");
    },
  };

  /** Resolves at the run's `end`. */
  async serve(key: string, spec: RunSpec, askHost: Ask): Promise<void> {
    const ask = async (request: HostRequest) =>
      unwrapReply(await askHost(request).catch(() => Promise.reject(new CancelledError())) as HostReply);
    const machine = spec.isRemote ? posixThroughHost(Object.keys(localPosix), ask) : this.#local;

    const beginning = withToolErrors(() => ServedRun.begin({ spec, machine, ask, shared: this.#shared }));
    this.#runs.set(key, beginning);
    try {
      await (await beginning).ended;
    } finally {
      this.#runs.delete(key);
    }
  }

  async call(key: string, [name, ...args]: RunCall): Promise<unknown> {
    const run = await this.#runs.get(key);
    if (!run) throw new ToolError("failed", "The run's record of files is closed.");
    return await withToolErrors(() => Reflect.apply(run[name], run, args));
  }

  /** Call this for each request from the host. */
  noteOtherWork(): void {
    this.#shared.channels.endBurst();
  }

  async drop(channel: string): Promise<void> {
    const kept = this.#shared.kept.get(channel);
    this.#shared.kept.delete(channel);
    await kept?.close();
  }

  /** Called when the host has died. It updates each run's logs, and rolls back atomic runs. */
  async windUp(): Promise<void> {
    await Promise.allSettled(Array.from(this.#runs.values(), async (beginning) => {
      const run = await beginning;
      const { mode, limits: { isAtomic } } = run.spec;

      await run.detach(false);
      if (isAtomic) await sleep(COMMANDS_END_MS);
      if (mode !== "offline") await run.summarize(isAtomic ? "roll back" : "keep");
      run.end();
    }));
  }
}

async function withToolErrors<Value>(work: () => Value): Promise<Awaited<Value>> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof PosixError)) throw error;
    if (error.reason) throw new ToolError(error.code === "EFBIG" ? "limit_exceeded" : "failed", error.reason);
    throw new ToolError(
      "failed",
      `The run's record of files cannot be used (${error.code}). Check Talaria's home folder.`,
    );
  }
}
