import { dirname, join } from "node:path";
import { ToolError } from "../lib/errors.ts";
import { MIB } from "../lib/limits.ts";
import type { Notify } from "../lib/notice.ts";
import { packageFile, removeCodeCache } from "../process/deno_command.ts";
import { FramedChild } from "../process/framed_child.ts";
import type { Language } from "../process/frames.ts";
import type { PipesFolder } from "../process/pipes_folder.ts";
import type { Reaper } from "../process/reaper.ts";
import type { SandboxConfig } from "./config.ts";
import { SnapshotCache, type Spawn, strippedPrelude } from "./guest_cache.ts";
import type { HeadStart } from "./head_start.ts";
import { type Engine, isCrash, sandboxCommand } from "./launch.ts";
import { Launcher, type LauncherOptions } from "./launcher.ts";
import { type Preload, PreloadedSandboxes } from "./preloaded.ts";
import { ReadySandboxes } from "./ready_sandboxes.ts";
import { DiedIdleError, type Sandbox } from "./sandbox.ts";
import { Scheduler, type Turn } from "./scheduler.ts";
import { type Demand, SystemLimits } from "./system_limits.ts";

/** With a few runs for each core, a short one need not wait for long ones to end, and long ones still make progress. */
const COMPUTING_PER_CORE = 4;

/** How many processes may turn out to be dead before a run gives up. */
const TRIES = 8;

/** Idle sessions may take this much of what the system's limits allow. The rest is kept for runs. */
const SESSIONS_SHARE = 3 / 4;

interface SandboxesOptions {
  config: SandboxConfig;
  cacheDir: string;
  headStart?: HeadStart;
  folder: PipesFolder;
  reaper: Reaper;
  notify: Notify;
}

/** Whom a run is for. */
export interface Tenant {
  owner: string;
  /** See `Turn`. Most runs have none. */
  group?: string;
  /** With `sandbox.reuse`, runs of the same trust domain may share a process. A run with no domain never does. */
  domain?(): string;
  /** Whether they may do so without that setting too. */
  isTrusted?: boolean;
}

export interface KeptSession {
  sandbox?: Sandbox;
  /** Called just before the session gets its process. */
  makeRoom?(): void;
}

export function engineOf(language: Language): Engine {
  return language === "python" ? "python" : "javascript";
}

/** Gives each run a process, when its turn comes. Nothing starts until a script needs it. */
export class Sandboxes implements AsyncDisposable {
  readonly memoryBytes: number;
  readonly maxQueue: number;
  readonly #options: SandboxesOptions;
  readonly #scheduler: Scheduler;
  readonly #engines = new Map<Engine, ReadySandboxes>();
  readonly #preloaded = new PreloadedSandboxes((preload) => this.#create("python", preload));
  /** The processes of runs and sessions. */
  readonly #inUse = new Set<Sandbox>();
  readonly #closing = new AbortController();
  readonly #firstSpawn = Promise.withResolvers<void>();
  readonly #limits = new SystemLimits();
  #hasWarnedOfLimit = false;
  #totalBytes?: number;
  #snapshots?: SnapshotCache;

  constructor(options: SandboxesOptions) {
    this.#options = options;
    this.memoryBytes = options.config.memory_mb * MIB;
    this.maxQueue = options.config.max_queue;
    this.#scheduler = new Scheduler({
      maxComputing: COMPUTING_PER_CORE * navigator.hardwareConcurrency,
      maxQueue: this.maxQueue,
      hasRoom: (runs) => this.freeBytes > 0 && this.#isWithinLimits(runs),
    });
  }

  get snapshots(): SnapshotCache {
    return this.#snapshots ??= new SnapshotCache(this.#options.cacheDir, this.spawn, this.#options.notify);
  }

  /** How many processes there are, busy or idle, without the templates. */
  get size(): number {
    return [...this.#engines.values(), ...this.#preloaded.all].reduce((sum, { live }) => sum + live.size, 0);
  }

  /** What runs and sessions leave of `sandbox.total_memory_mb`. */
  get freeBytes(): number {
    const { total_memory_mb: megabytes } = this.#options.config;
    this.#totalBytes ??= megabytes === undefined ? machineMemory() / 2 : megabytes * MIB;

    return this.#totalBytes -
      this.#inUse.values().reduce((sum, { alive, ownBytes }) => sum + (alive ? ownBytes : 0), 0);
  }

  /** The name of the system's limit of which idle sessions have all that they may, if there is one. */
  get limitReachedBySessions(): string | undefined {
    return this.#limits.reachedBy(this.#demand(0), SESSIONS_SHARE)?.name;
  }

  /** Throws a `QueueFullError` if one more run could neither start nor wait. */
  checkRoom(language: Language, tenant: Tenant): void {
    this.#scheduler.checkRoom(this.#turnOf(language, tenant));
  }

  /** Lends a clean process to `work`, which is told whether its job should rewind the process. */
  async use<Result>(
    language: Language,
    tenant: Tenant,
    signal: AbortSignal,
    work: (sandbox: Sandbox, rewind: boolean) => Promise<Result>,
    preload?: Preload,
  ): Promise<Result> {
    using lease = preload && this.#preloaded.lease(preload);
    const ready = lease?.ready ?? this.#readyFor(language);
    const domain = this.#options.config.reuse || tenant.isTrusted ? tenant.domain?.() : undefined;
    using slot = await this.#scheduler.admit(this.#turnOf(language, tenant), signal);

    for (let tries = 1;; tries++) {
      const sandbox = await ready.take(signal, domain);
      sandbox.onSample = slot.setComputing;
      this.#inUse.add(sandbox);

      try {
        return await work(sandbox, domain !== undefined);
      } catch (error) {
        if (!(error instanceof DiedIdleError) || tries === TRIES) throw error;
      } finally {
        sandbox.onSample = undefined;
        this.#inUse.delete(sandbox);
        ready.giveBack(sandbox, domain);
      }
    }
  }

  /** Lends a session's process to `work`, when its turn comes. A new session gets a process, which it then owns. */
  async useKept<Result>(
    language: Language,
    tenant: Tenant,
    signal: AbortSignal,
    session: KeptSession,
    work: (sandbox: Sandbox) => Promise<Result>,
  ): Promise<Result> {
    const group = `${tenant.group ?? ""} sessions`;
    using slot = await this.#scheduler.admit({ owner: tenant.owner, group, maxRuns: Infinity }, signal);
    if (!session.sandbox) session.makeRoom?.();

    for (let triesLeft = session.sandbox ? 1 : TRIES;; session.sandbox = undefined) {
      const sandbox = session.sandbox ??= await this.#keep(language, signal);
      sandbox.onSample = slot.setComputing;

      try {
        return await work(sandbox);
      } catch (error) {
        if (!(error instanceof DiedIdleError) || --triesLeft === 0) throw error;
      } finally {
        sandbox.onSample = undefined;
      }
    }
  }

  /** Resolves as soon as a process has been spawned, so that it boots while the host does other things. */
  warm(language: Language): Promise<void> {
    return Promise.race([this.#readyFor(language).addSpare(), this.#firstSpawn.promise]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort(new ToolError("failed", "The runtime was closed."));
    await Promise.all([...this.#engines.values(), this.#preloaded].map((part) => part[Symbol.asyncDispose]()));
  }

  #isWithinLimits(runs: number): boolean {
    const limit = this.#limits.reachedBy(this.#demand(runs));

    if (limit && !this.#hasWarnedOfLimit) {
      this.#hasWarnedOfLimit = true;
      const message = `Runs are waiting for others to end, because of ${limit.name}. Raise it to run more at once.`;
      this.#options.notify({ level: "warning", message });
    }
    return !limit;
  }

  #demand(runs: number): Demand {
    const idleSessions = this.#inUse.values().reduce((sum, { alive, onSample }) => sum + Number(alive && !onSample), 0);
    const isForked = this.#options.config.fork && this.#engines.values().every(({ isForked }) => isForked);
    return { runs, idleSessions, isForked };
  }

  async #keep(language: Language, signal: AbortSignal): Promise<Sandbox> {
    const sandbox = await this.#readyFor(language).take(signal);

    this.#inUse.add(sandbox);
    sandbox.ended.then(() => {
      this.#inUse.delete(sandbox);
      this.#scheduler.dispatch();
    });
    return sandbox;
  }

  #turnOf(language: Language, { owner, group = "" }: Tenant): Turn {
    return { owner, group: `${group} ${engineOf(language)}`, maxRuns: this.#options.config.pool_size ?? Infinity };
  }

  #readyFor(language: Language): ReadySandboxes {
    return this.#engines.getOrInsertComputed(engineOf(language), (engine) => this.#create(engine));
  }

  #create(engine: Engine, preload?: Preload): ReadySandboxes {
    const { config: { fork, reuse }, folder, headStart, notify } = this.#options;
    const { signal } = this.#closing;

    const withPythonAssets: LauncherOptions["withAssets"] = async (load) => {
      const archives = await preload?.archives(signal) ?? [];
      return await this.snapshots.use(signal, (assets) => load([...assets, ...archives]));
    };

    const withAssets = engine === "python" ? withPythonAssets : this.#withJavaScriptAssets;
    const common = { fork, reuse, folder, headStart, notify, signal, limitBytes: this.memoryBytes, spawn: this.spawn };
    return new ReadySandboxes(new Launcher({ ...common, engine, withAssets, preload: preload?.modules }));
  }

  #withJavaScriptAssets: LauncherOptions["withAssets"] = async (load) => {
    return await load([
      packageFile("@jitl/quickjs-wasmfile-release-sync/wasm"),
      join(dirname(packageFile("node-inspect-extracted")), "dist", "inspect.js"),
      await strippedPrelude(this.#options.cacheDir),
    ]);
  };

  /** Starts a sandbox process for work of our own. */
  spawn: Spawn = async (launch, signal) => {
    const { cacheDir, reaper } = this.#options;
    const command = { spawn: () => launch.process ?? sandboxCommand(launch, cacheDir).spawn() };
    const child = await FramedChild.spawn(command, reaper, signal).finally(this.#firstSpawn.resolve);

    child.ended.then((how) => isCrash(how) && removeCodeCache(cacheDir));
    return child;
  };
}

/** The memory of the machine or, if that is less, of the container. */
function machineMemory(): number {
  // deno-lint-ignore no-process-global -- the global loads on first use, and an import would load at every start.
  return Math.min(Deno.systemMemoryInfo().total, process.constrainedMemory() || Infinity);
}
