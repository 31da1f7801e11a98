import { Locks } from "../../lib/locks.ts";
import type { Notify } from "../../lib/notice.ts";
import type { FindProgram } from "../../process/find_program.ts";
import type { PythonConfig } from "../config.ts";
import type { SnapshotCache, Spawn } from "../guest_cache.ts";
import { archivesFolder, siteFolder } from "./folders.ts";
import { packageNameOf } from "./names.ts";
import { SiteFolders } from "./site_folders.ts";
import { type NativeInterpreter, nativeTarget, sandboxTarget, type Target } from "./target.ts";
import { WheelArchives } from "./wheel_archives.ts";
import type { StoredWheel } from "./wheel_store.ts";
import { Wheels } from "./wheels.ts";

export interface PythonPackagesOptions {
  config: PythonConfig;
  home: string;
  cacheDir: string;
  snapshots: SnapshotCache;
  spawn: Spawn;
  findProgram: FindProgram;
  notify: Notify;
  /** Aborts when the runtime closes. */
  signal: AbortSignal;
}

/** The process that packages are for. */
export interface Recipient {
  /** Absent for the sandbox. */
  interpreter?: NativeInterpreter;
  /** Whether the process is on another machine, and so unpacks wheels itself. */
  isRemote?: boolean;
  /** The hashes of the wheels that it already has. Their versions cannot change. */
  loaded?: readonly string[];
  signal: AbortSignal;
}

export interface Installed {
  wheels: StoredWheel[];
  /** The error of each package that is left out, by its name. */
  failures: Map<string, unknown>;
}

/** Installs Python packages for both engines. */
export class PythonPackages implements AsyncDisposable {
  readonly wheels: Wheels;
  readonly archives: WheelArchives;
  readonly sites: SiteFolders;
  readonly sandboxTarget: Promise<Target>;
  readonly #turns = new Locks();
  readonly #installed = new Map<string, StoredWheel>();

  constructor(options: PythonPackagesOptions) {
    const { cacheDir, snapshots: { pyodideFolder } } = options;
    const shared = { ...options, turns: this.#turns };
    this.wheels = new Wheels({ ...shared, pyodideFolder });
    const { store } = this.wheels;
    this.archives = new WheelArchives({ ...shared, folder: archivesFolder(cacheDir), store });
    this.sites = new SiteFolders({ ...shared, folder: siteFolder(cacheDir), store });
    this.sandboxTarget = sandboxTarget(pyodideFolder);
  }

  /** Installs as many of the entries as can be installed together, preferring the earlier ones. */
  async install(entries: readonly string[], recipient: Recipient): Promise<Installed> {
    const failures = new Map<string, unknown>();
    const attempt = (some: readonly string[]) =>
      this.installAll(some, recipient).catch((error) => {
        recipient.signal.throwIfAborted();
        return { error };
      });

    const all = await attempt(entries);
    if (Array.isArray(all)) return { wheels: all, failures };

    const accepted: string[] = [];
    let wheels: StoredWheel[] = [];
    for (const entry of entries) {
      const outcome = accepted.length + 1 === entries.length ? all : await attempt([...accepted, entry]);

      if (Array.isArray(outcome)) {
        accepted.push(entry);
        wheels = outcome;
      } else {
        failures.set(packageNameOf(entry), outcome.error);
      }
    }
    return { wheels, failures };
  }

  /** Rejects unless every entry can be installed. */
  async installAll(entries: readonly string[], recipient: Recipient): Promise<StoredWheel[]> {
    const { interpreter, isRemote, signal } = recipient;
    const wheels = entries.length === 0 ? [] : await this.#resolve(entries, recipient);

    if (!interpreter) await this.archives.add(wheels, signal);
    else if (!isRemote) await this.sites.add(wheels, interpreter, signal);

    for (const wheel of wheels) this.#installed.set(wheel.hash, wheel);
    return wheels;
  }

  /** Call once the signal has aborted. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.#turns.settled();
    this.archives[Symbol.dispose]();
  }

  async #resolve(entries: readonly string[], recipient: Recipient): Promise<StoredWheel[]> {
    const { interpreter, isRemote, loaded = [], signal } = recipient;
    const target = interpreter ? nativeTarget(interpreter) : await this.sandboxTarget;
    const hasInstalled = (wheel: StoredWheel) =>
      interpreter ? !isRemote && this.sites.find(wheel.hash, interpreter) !== undefined : this.archives.has(wheel);

    const fixed = loaded.flatMap((hash) => this.#installed.get(hash) ?? []);
    const pins: string[] = [];

    while (true) {
      const wheels = await this.wheels.resolve([...entries, ...pins], target, { signal, hasInstalled });
      const changed = fixed.filter((had) =>
        wheels.some(({ name, version }) => name === had.name && version !== had.version)
      );

      // Another wheel of the same version is as good.
      if (changed.length === 0) return wheels.map((wheel) => fixed.find(({ name }) => name === wheel.name) ?? wheel);
      if (pins.length > fixed.length) throw new Error("The process has two versions of one package.");
      pins.push(...changed.map(({ name, version }) => `${name}==${version}`));
    }
  }
}
