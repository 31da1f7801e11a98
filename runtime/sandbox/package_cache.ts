import { join } from "node:path";
import type { Notify } from "../lib/notice.ts";
import { BuiltFiles, DamagedFileError } from "./built_files.ts";
import type { PythonConfig } from "./config.ts";
import { isIntactArchive } from "./guest/python/archive.ts";
import { fingerprintOf, type SnapshotCache, type Spawn } from "./guest_cache.ts";
import { builderLaunch, guestFolder } from "./launch.ts";
import { configuredWheels } from "./packages/configured_wheels.ts";

interface PackageCacheOptions {
  config: PythonConfig;
  home: string;
  cacheDir: string;
  snapshots: SnapshotCache;
  spawn: Spawn;
  notify: Notify;
}

/** The configured packages, unpacked and compiled into one archive. They are untrusted, so a sandbox does that work. */
export class PackageCache {
  readonly #options: PackageCacheOptions;
  #archive?: Promise<BuiltFiles>;

  constructor(options: PackageCacheOptions) {
    this.#options = options;
  }

  /** Calls `load` with the snapshot's assets and then the archive. After a failure, the next call starts afresh. */
  async use<Loaded>(signal: AbortSignal, load: (assets: string[]) => Promise<Loaded>): Promise<Loaded> {
    const { snapshots } = this.#options;

    try {
      const archive = await (this.#archive ??= this.#createFiles(signal));
      return await archive.use(
        signal,
        ([path = ""]) =>
          snapshots.use(signal, (assets) =>
            load([...assets, path]).catch((error) => {
              throw signal.aborted || isIntactArchive(path) ? error : new DamagedFileError(path);
            })),
      );
    } catch (error) {
      this.#archive = undefined;
      throw error;
    }
  }

  async #createFiles(signal: AbortSignal): Promise<BuiltFiles> {
    const { config, home, cacheDir, snapshots, spawn, notify } = this.#options;
    const { pyodideFolder } = snapshots;

    const wheels = await configuredWheels(config, { home, cacheDir, pyodideFolder, notify, signal });
    const name = `${await snapshots.prefix}-${await fingerprintOf(wheels)}.packages`;
    const assets = [pyodideFolder, join(guestFolder("python"), "talaria", "wheels.py"), ...wheels];

    return new BuiltFiles({
      title: "The archive of sandbox.python.packages",
      progress: "Compiling the Python packages. This is done once.",
      paths: [join(cacheDir, name)],
      startBuilder: (signal) => spawn(builderLaunch("build_packages.ts", assets), signal),
    }, notify);
  }
}
