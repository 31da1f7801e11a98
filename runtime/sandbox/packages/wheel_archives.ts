import { existsSync } from "node:fs";
import { join } from "node:path";
import { untilAborted } from "../../lib/async.ts";
import { unlessThrown } from "../../lib/errors.ts";
import type { Locks } from "../../lib/locks.ts";
import type { Notify } from "../../lib/notice.ts";
import { cacheWriteError } from "../../process/deno_command.ts";
import { BuiltFiles } from "../built_files.ts";
import { Archive, type Extent } from "../guest/python/archive.ts";
import type { SnapshotCache, Spawn } from "../guest_cache.ts";
import { builderLaunch, INSTALLER_PATH } from "../launch.ts";
import type { StoredWheel, WheelStore } from "./wheel_store.ts";

interface ArchivesOptions {
  /** Bytecode is for one version of Python, so this folder is too. */
  folder: string;
  snapshots: SnapshotCache;
  store: WheelStore;
  spawn: Spawn;
  turns: Locks;
  notify: Notify;
  /** Aborts when the runtime closes. */
  signal: AbortSignal;
}

interface OpenArchive {
  wheel: StoredWheel;
  archive: Archive;
  files: [path: string, extent: Extent][];
}

/**
 * Wheels as sandboxes read them: each one unpacked and compiled into an archive. A wheel is untrusted, so a sandbox
 * process does that work.
 */
export class WheelArchives implements Disposable {
  readonly #options: ArchivesOptions;
  readonly #open = new Map<string, OpenArchive>();

  constructor(options: ArchivesOptions) {
    this.#options = options;
  }

  pathOf(hash: string): string {
    return join(this.#options.folder, `${hash}.archive`);
  }

  /** Whether the wheel has an intact archive. */
  has(wheel: StoredWheel): boolean {
    if (this.#open.has(wheel.hash)) return true;

    const archive = unlessThrown(() => new Archive(this.pathOf(wheel.hash)));
    if (archive) this.#open.set(wheel.hash, { wheel, archive, files: archive.list() });
    return archive !== undefined;
  }

  /** Builds the archives that are missing or damaged. */
  async add(wheels: readonly StoredWheel[], signal: AbortSignal): Promise<void> {
    if (wheels.every((wheel) => this.has(wheel))) return;
    await untilAborted(this.#options.turns.hold([this], this.#options.signal, () => this.#build(wheels)), signal);
  }

  /** Like `add`, for a process that will open the files itself. They may have been deleted since they were opened. */
  async pathsOf(wheels: readonly StoredWheel[], signal: AbortSignal): Promise<string[]> {
    for (const { hash } of wheels) this.#close(hash);
    await this.add(wheels, signal);
    return wheels.map(({ hash }) => this.pathOf(hash));
  }

  /** Each file's path and length. Only a wheel that has been added can be read. */
  list(hash: string): [path: string, length: number][] {
    return this.#opened(hash).files.map(([path, [, length]]) => [path, length]);
  }

  /** Reads a part of the file at this position in the list. */
  read(hash: string, file: number, start: number, maxBytes: number): Uint8Array {
    const { archive, files } = this.#opened(hash);
    const [, extent = [0, 0]] = files[file] ?? [];
    const bytes = new Uint8Array(Math.min(Math.max(extent[1] - start, 0), maxBytes));

    try {
      archive.read(extent, start, bytes);
      return bytes;
    } catch (error) {
      this.#close(hash);
      throw error;
    }
  }

  [Symbol.dispose](): void {
    for (const hash of this.#open.keys()) this.#close(hash);
  }

  #opened(hash: string): OpenArchive {
    const opened = this.#open.get(hash);
    if (!opened) throw new Error("The package is no longer installed. Run the script again.");
    return opened;
  }

  #close(hash: string): void {
    this.#open.get(hash)?.archive[Symbol.dispose]();
    this.#open.delete(hash);
  }

  async #build(wheels: readonly StoredWheel[]): Promise<void> {
    const { folder, snapshots, store, spawn, notify, signal } = this.#options;
    const missing = wheels.filter((wheel) => !this.has(wheel));
    const [first, ...others] = missing.map(({ hash }) => this.pathOf(hash));
    if (first === undefined) return;

    for (const path of [first, ...others].filter((path) => existsSync(path))) {
      notify({ level: "warning", message: `The package at ${path} did not load, and will be rebuilt.` });
    }
    await Deno.mkdir(folder, { recursive: true, mode: 0o700 }).catch((error) => {
      throw cacheWriteError(folder, error);
    });

    const names = missing.map(({ name, version }) => `${name} ${version}`).join(", ");
    const inputs = [INSTALLER_PATH, ...missing.map(({ hash }) => store.pathOf(hash))];
    const build = (assets: string[]) =>
      new BuiltFiles({
        title: `The bytecode of ${names}`,
        progress: `Installing ${names}.`,
        paths: [first, ...others],
        startBuilder: (signal) => spawn(builderLaunch("build_packages.ts", [...assets, ...inputs]), signal),
      }, notify).build(signal);

    await build(await snapshots.intactAssets(signal));
    for (const wheel of missing) this.has(wheel);
  }
}
