import { basename, join, resolve } from "node:path";
import { untilAborted } from "../../lib/async.ts";
import { messageOf, unlessThrown } from "../../lib/errors.ts";
import { sha256 } from "../../lib/hash.ts";
import type { Locks } from "../../lib/locks.ts";
import type { Notify } from "../../lib/notice.ts";
import type { FindProgram } from "../../process/find_program.ts";
import type { PythonConfig } from "../config.ts";
import { isWheelPath } from "./names.ts";
import { NoWheelError, PackageError } from "./package_error.ts";
import { RecordedHashes } from "./recorded_hashes.ts";
import type { LocalWheel, Wanted } from "./resolve_wheels.ts";
import type { Target } from "./target.ts";
import type { Origins } from "./wheel_sources.ts";
import { type StoredWheel, WheelStore } from "./wheel_store.ts";

const DEFAULT_DISTRIBUTION = "https://cdn.jsdelivr.net/pyodide/vVERSION/full/";

/** How long a requirement with no wheel is not looked for again. */
const NO_WHEEL_MS = 5 * 60_000;

interface WheelsOptions {
  config: PythonConfig;
  home: string;
  cacheDir: string;
  pyodideFolder: string;
  findProgram: FindProgram;
  turns: Locks;
  notify: Notify;
  /** Aborts when the runtime closes. A download outlives the run that began it, since others may wait for it. */
  signal: AbortSignal;
}

/** Turns requirements into cached wheels. Only the first time needs the network. */
export class Wheels {
  readonly store: WheelStore;
  readonly #options: WheelsOptions;
  readonly #origins: Origins;
  readonly #sourcesKey: string;
  readonly #localFiles = new Map<string, LocalWheel & { hash: string }>();
  readonly #resolved = new Map<string, StoredWheel[]>();
  readonly #failures = new Map<string, { error: NoWheelError; at: number }>();

  constructor(options: WheelsOptions) {
    const { config, cacheDir, pyodideFolder } = this.#options = options;
    const { version } = JSON.parse(Deno.readTextFileSync(join(pyodideFolder, "package.json")));
    const distributionUrl = config.distribution_url ?? DEFAULT_DISTRIBUTION.replace("VERSION", version);

    this.store = new WheelStore(cacheDir);
    this.#origins = { indexUrl: config.index_url, distributionUrl };
    this.#sourcesKey = JSON.stringify([version, config.index_url, distributionUrl]);
  }

  /** A name for a record about these things, which changes with the sources of wheels. */
  keyOf(target: Target, subject: unknown): string {
    return sha256(JSON.stringify([this.#sourcesKey, target.tags.keys().next().value, target.python, subject]));
  }

  /**
   * The wheels of `entries` and of their dependencies. An entry is a requirement or the path of a wheel. Each wheel is
   * intact in the store, unless the caller says that it `hasInstalled` that one.
   */
  async resolve(
    entries: readonly string[],
    target: Target,
    { signal, hasInstalled }: { signal: AbortSignal; hasInstalled(wheel: StoredWheel): boolean },
  ): Promise<StoredWheel[]> {
    const lines = entries.filter((entry) => !isWheelPath(entry)).sort();
    const files = entries.filter(isWheelPath).map((path) => this.#readLocal(path));
    // A configured file serves for its package also where that is only a dependency, so that no index is needed.
    const spares = this.#options.config.packages.filter((entry) => isWheelPath(entry) && !entries.includes(entry))
      .flatMap((path) => unlessThrown(() => this.#readLocal(path)) ?? []);
    const key = this.keyOf(target, [lines, ...[files, spares].map((each) => each.map(({ hash }) => hash))]);

    const recall = async () => {
      const failure = this.#failures.get(key);
      if (failure && Date.now() - failure.at < NO_WHEEL_MS) throw failure.error;

      const wheels = this.#resolved.get(key) ?? await this.store.load("resolved", key);
      for (const wheel of wheels ?? []) {
        if (!hasInstalled(wheel) && !await this.store.read(wheel.hash)) return undefined;
      }
      return wheels;
    };

    // One at a time, so that lists which share a package download it once.
    const fetch = async () => await recall() ?? await this.#fetch(key, { lines, files, spares }, target);
    const wheels = await recall() ??
      await untilAborted(this.#options.turns.hold([this], this.#options.signal, fetch), signal);
    this.#resolved.set(key, wheels);
    return wheels;
  }

  async #fetch(key: string, wanted: Wanted, target: Target): Promise<StoredWheel[]> {
    const { home, findProgram, notify, signal } = this.#options;
    const { fetchWheels } = await import("./resolve_wheels.ts");

    try {
      const wheels = await fetchWheels(wanted, {
        origins: this.#origins,
        target,
        store: this.store,
        keyOf: (name) => this.keyOf(target, name),
        recorded: new RecordedHashes(home),
        findProgram,
        notify,
        signal,
      });
      await this.store.save("resolved", key, wheels);
      return wheels;
    } catch (error) {
      if (error instanceof NoWheelError) this.#failures.set(key, { error, at: Date.now() });
      throw error;
    }
  }

  #readLocal(path: string): LocalWheel & { hash: string } {
    try {
      return this.#localFiles.getOrInsertComputed(path, () => {
        const bytes = Deno.readFileSync(path);
        return { filename: basename(path), bytes, hash: sha256(bytes) };
      });
    } catch (error) {
      throw new PackageError(`${resolve(path)} cannot be read: ${messageOf(error)}. Correct the path, or remove it.`);
    }
  }
}
