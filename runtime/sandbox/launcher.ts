import { existsSync } from "node:fs";
import { join } from "node:path";
import { ToolError, unlessThrown } from "../lib/errors.ts";
import type { Notify } from "../lib/notice.ts";
import { cacheWriteError } from "../process/deno_command.ts";
import type { FramedChild } from "../process/framed_child.ts";
import type { PipesFolder } from "../process/pipes_folder.ts";
import { pipesOf } from "./file_protocol.ts";
import { socketOf } from "./guest/process/options.ts";
import type { Spawn } from "./guest_cache.ts";
import type { HeadStart } from "./head_start.ts";
import { type Engine, type Forks, isCrash, mainLaunch } from "./launch.ts";
import { Sandbox } from "./sandbox.ts";
import { systemLimitError } from "./system_limits.ts";
import type { Template } from "./template.ts";

/** A process is started again if, as it starts, it is killed from outside or its folder is deleted. */
const TRIES = 4;

const CRASHED = "A sandbox crashed as it started. The cache of compiled code may be damaged, and will be rebuilt.";

const CLOSED = "The sandbox did not start: its template was closed.";

export interface LauncherOptions {
  engine: Engine;
  /** Whether to try forking. */
  fork: boolean;
  /** Whether most processes will be rewound and used again. */
  reuse: boolean;
  /** The most that a run may add to a process's memory. */
  limitBytes: number;
  /** Where the pipes and sockets are made. */
  folder: PipesFolder;
  /** Calls `load` with the files that a process boots from. It may rebuild them, and call again. */
  withAssets<Loaded>(load: (assets: string[]) => Promise<Loaded>): Promise<Loaded>;
  /** See `GuestOptions`. */
  preload?: string[];
  spawn: Spawn;
  headStart?: HeadStart;
  notify: Notify;
  /** Aborts when the runtime closes. */
  signal: AbortSignal;
}

/** Makes the processes of one engine. It forks them from a template where it can, and otherwise boots each anew. */
export class Launcher implements AsyncDisposable {
  /** False once forking has turned out not to work. */
  forks: boolean;

  readonly #options: LauncherOptions;
  readonly #templates = new Set<Template>();
  #booting?: Promise<void>;
  /** Closing kills these at once. A template that is ready must collect its children first. */
  readonly #bootingProcesses = new Set<FramedChild>();
  #isClosed = false;

  constructor(options: LauncherOptions) {
    this.#options = options;
    this.forks = options.fork && Deno.build.os === "linux";
  }

  async start(): Promise<Sandbox> {
    try {
      return await this.#start();
    } catch (error) {
      throw systemLimitError(error) ?? error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    for (const process of this.#bootingProcesses) process.kill();
    await this.#booting?.catch(() => {});
    await Promise.all(Array.from(this.#templates, (template) => template[Symbol.asyncDispose]()));
  }

  async #start(): Promise<Sandbox> {
    const { limitBytes, withAssets, signal } = this.#options;

    for (let tries = 1; this.forks; tries++) {
      signal.throwIfAborted();
      if (this.#isClosed) throw new ToolError("failed", CLOSED);
      const template = this.#readyTemplate() ?? await this.#newTemplate();

      try {
        if (template) return await this.#fork(template);
      } catch (error) {
        if (tries >= TRIES) throw error;
      }
      if (this.forks && tries >= TRIES) throw new ToolError("failed", "The sandbox did not start: its template ended.");
    }

    return await withAssets((assets) =>
      this.#boot(
        assets,
        undefined,
        (child, channel) => Sandbox.boot(child, { channel, limitBytes }),
      )
    );
  }

  async #fork(template: Template): Promise<Sandbox> {
    const sharedBytes = await template.size();
    const channel = this.#newChannel();
    const removePipes = () => removeFiles(Object.values(pipesOf(channel)));

    const forking = template.fork(channel);
    forking.then(({ ended }) => ended).then(removePipes, removePipes);
    return await Sandbox.boot(await forking, { channel, limitBytes: this.#options.limitBytes, sharedBytes });
  }

  #readyTemplate(): Template | undefined {
    return this.#templates.values().find(({ canFork }) => canFork);
  }

  async #newTemplate(): Promise<Template | undefined> {
    await (this.#booting ??= this.#bootTemplate().finally(() => this.#booting = undefined));
    return this.#readyTemplate();
  }

  async #bootTemplate(): Promise<void> {
    const { reuse, withAssets, notify } = this.#options;
    const { Template, CannotForkError } = await import("./template.ts");

    const template = await withAssets((assets) =>
      this.#boot(assets, reuse ? "reused" : "single-use", Template.boot).catch((error) => {
        // A limit that is reached now may not be later, and processes that are not forked would take more of it.
        if (error instanceof CannotForkError && !systemLimitError(error)) return error;
        throw error;
      })
    );

    if (template instanceof Template) {
      this.#templates.add(template);
      return void template.ended.then(() => this.#templates.delete(template));
    }

    this.forks = false;
    const consequence = "Each run will wait for a process to start. Set sandbox.fork to false to silence this.";
    notify({ level: "warning", message: `Sandboxes cannot be forked here: ${template.message}. ${consequence}` });
  }

  async #boot<Booted>(
    assets: string[],
    forks: Forks | undefined,
    waitUntilReady: (child: FramedChild, channel: string) => Promise<Booted>,
  ): Promise<Booted> {
    const { engine, folder, preload, spawn, headStart, notify, signal } = this.#options;

    for (let tries = 1;; tries++) {
      try {
        folder.create();
      } catch (cause) {
        throw cacheWriteError(folder.path, cause);
      }

      const { channel = this.#newChannel(), process } = (forks ? undefined : headStart?.take(assets)) ?? {};
      const child = await spawn({ ...mainLaunch(engine, { assets, channel, preload }, forks), process });
      child.ended.then(() => removeFiles([...Object.values(pipesOf(channel)), socketOf(channel)]));

      this.#bootingProcesses.add(child);
      if (signal.aborted || this.#isClosed) child.kill();

      try {
        return await waitUntilReady(child, channel);
      } catch (error) {
        if (this.#isClosed) throw new ToolError("failed", CLOSED);
        if (systemLimitError(error)) throw error;
        if (tries === 1 && isCrash(await child.ended)) notify({ level: "warning", message: CRASHED });
        else if (tries === TRIES || (!child.wasKilledByOthers && existsSync(folder.path))) throw error;
      } finally {
        this.#bootingProcesses.delete(child);
      }
    }
  }

  #newChannel(): string {
    return join(this.#options.folder.path, crypto.randomUUID());
  }
}

function removeFiles(paths: readonly string[]): void {
  for (const path of paths) unlessThrown(() => Deno.removeSync(path));
}
