import { dirname, join } from "node:path";
import type { Notify } from "../lib/notice.ts";
import { packageFile } from "../process/deno_command.ts";
import type { FramedChild } from "../process/framed_child.ts";
import { BuiltFiles } from "./built_files.ts";
import { fingerprintOf, sourcesIn } from "./guest_sources.ts";
import { guestFolder, type Launch } from "./launch.ts";

const ZONE_SOURCES = ["moment-timezone/data/packed/latest.json", "tzdata/timezone-data.json"];

export type Spawn = (launch: Omit<Launch, "cacheDir">, signal: AbortSignal) => Promise<FramedChild>;

/**
 * The memory image that Python processes start from, and the library of time zones and bytecode that goes with it.
 * They are built once, in a sandbox, and named for all that went in.
 */
export class SnapshotCache {
  readonly pyodideFolder: string = dirname(packageFile("pyodide"));
  readonly stem: Promise<string> = pythonCacheStem();
  readonly #cacheDir: string;
  readonly #spawn: Spawn;
  readonly #notify: Notify;
  #files?: Promise<BuiltFiles>;

  constructor(cacheDir: string, spawn: Spawn, notify: Notify) {
    this.#cacheDir = cacheDir;
    this.#spawn = spawn;
    this.#notify = notify;
  }

  /** Calls `load` with what a Python process starts from: Pyodide's folder, the snapshot and the library. */
  async use<Loaded>(signal: AbortSignal, load: (assets: string[]) => Promise<Loaded>): Promise<Loaded> {
    const files = await (this.#files ??= this.#describe());
    return files.use(signal, (paths) => load([this.pyodideFolder, ...paths]));
  }

  async #describe(): Promise<BuiltFiles> {
    const assets = [this.pyodideFolder, guestFolder("python"), ...ZONE_SOURCES.map(packageFile)];
    const stem = join(this.#cacheDir, await this.stem);

    return new BuiltFiles({
      title: "The Python snapshot",
      progress: "Building the Python snapshot. This takes a few seconds, once.",
      paths: [`${stem}.snapshot`, `${stem}.library`],
      startBuilder: (signal) => this.#spawn({ engine: "python", entry: "build.ts", assets }, signal),
    }, this.#notify);
  }
}

/** How the names of this version's Python files start. It changes with anything that the Python guest is made of. */
export async function pythonCacheStem(): Promise<string> {
  const version = Deno.readTextFileSync(join(dirname(packageFile("pyodide")), "package.json"));

  // The zones are too large to read at every start, but their paths have their versions in them.
  const parts = [version, ...sourcesIn(guestFolder("python")).flat(), ...ZONE_SOURCES.map(packageFile)];
  return `python-${await fingerprintOf(parts)}`;
}
