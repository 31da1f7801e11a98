import { dirname, join } from "node:path";
import { MIB } from "../lib/limits.ts";
import type { Notify } from "../lib/notice.ts";
import { packageFile } from "../process/deno_command.ts";
import { FramedChild } from "../process/framed_child.ts";
import type { Language } from "../process/frames.ts";
import type { Reaper } from "../process/reaper.ts";
import type { SandboxConfig } from "./config.ts";
import { SnapshotCache, type Spawn, strippedPrelude } from "./guest_cache.ts";
import { type Engine, isCrash, makeChannel, removeChannel, removeCodeCache, sandboxCommand } from "./launch.ts";
import type { PackageCache } from "./package_cache.ts";
import { Pool, type Tenant } from "./pool.ts";
import { Sandbox } from "./sandbox.ts";

/** A process that is killed from outside as it boots is started again, since the snapshot is not at fault. */
const BOOT_TRIES = 4;

const CRASHED = "A sandbox crashed as it started. The cache of compiled code may be damaged, and will be rebuilt.";

interface SandboxesOptions {
  config: SandboxConfig;
  home: string;
  cacheDir: string;
  reaper: Reaper;
  notify: Notify;
}

export function engineOf(language: Language): Engine {
  return language === "python" ? "python" : "javascript";
}

/** Starts the processes of both engines, and keeps them in pools. Nothing starts until a script needs it. */
export class Sandboxes implements AsyncDisposable {
  readonly memoryBytes: number;
  readonly maxQueue: number;
  readonly #options: SandboxesOptions;
  readonly #pools = new Map<string, Pool>();
  readonly #firstSpawn = Promise.withResolvers<void>();
  #pythonCache?: Promise<SnapshotCache | PackageCache>;

  constructor(options: SandboxesOptions) {
    this.#options = options;
    this.memoryBytes = options.config.memory_mb * MIB;
    this.maxQueue = options.config.max_queue;
  }

  /** How many processes there are, busy or idle. */
  get size(): number {
    return this.#pools.values().reduce((sum, pool) => sum + pool.size, 0);
  }

  poolFor(language: Language, { pool = "common" }: Pick<Tenant, "pool"> = {}): Pool {
    const engine = engineOf(language);
    const start = engine === "python" ? this.#startPython : this.#startJavaScript;

    return this.#pools.getOrInsertComputed(`${engine} ${pool}`, () => new Pool(start, this.#options.config));
  }

  /** Resolves as soon as a process has been spawned, so that it boots while the host does other things. */
  warm(language: Language): Promise<void> {
    return Promise.race([this.poolFor(language).addProcess(), this.#firstSpawn.promise]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Array.from(this.#pools.values(), (pool) => pool[Symbol.asyncDispose]()));
  }

  #startPython = async (signal: AbortSignal): Promise<Sandbox> => {
    const cache = await (this.#pythonCache ??= this.#openPythonCache());
    return cache.use(signal, (assets) => this.#boot("python", assets, signal));
  };

  async #openPythonCache(): Promise<SnapshotCache | PackageCache> {
    const { config: { python: config }, home, cacheDir, notify } = this.#options;
    const snapshots = new SnapshotCache(cacheDir, this.#spawn, notify);
    if (config.packages.length === 0) return snapshots;

    const { PackageCache } = await import("./package_cache.ts");
    return new PackageCache({ config, home, cacheDir, snapshots, spawn: this.#spawn, notify });
  }

  #startJavaScript = async (signal: AbortSignal): Promise<Sandbox> => {
    const assets = [
      packageFile("@jitl/quickjs-wasmfile-release-sync/wasm"),
      join(dirname(packageFile("node-inspect-extracted")), "dist", "inspect.js"),
      await strippedPrelude(this.#options.cacheDir),
    ];
    return await this.#boot("javascript", assets, signal);
  };

  async #boot(engine: Engine, assets: string[], signal: AbortSignal): Promise<Sandbox> {
    for (let tries = 1;; tries++) {
      const channel = engine === "python" ? await makeChannel(this.#options.reaper.folder) : undefined;
      const child = await this.#spawn({ engine, entry: "main.ts", assets, channel }, signal);
      if (channel) child.ended.then(() => removeChannel(channel));

      try {
        return await Sandbox.boot(child, this.memoryBytes, channel);
      } catch (error) {
        if (tries === 1 && isCrash(await child.ended)) this.#options.notify({ level: "warning", message: CRASHED });
        else if (!child.wasKilledByOthers || tries === BOOT_TRIES) throw error;
      }
    }
  }

  #spawn: Spawn = async (launch, signal) => {
    const { cacheDir, reaper } = this.#options;
    const command = sandboxCommand({ ...launch, cacheDir });
    const child = await FramedChild.spawn(command, reaper, signal).finally(this.#firstSpawn.resolve);

    child.ended.then((how) => isCrash(how) && removeCodeCache(cacheDir));
    return child;
  };
}
