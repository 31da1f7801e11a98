import { dirname, join } from "node:path";
import { writeAtomically } from "../lib/fs.ts";
import type { Notify } from "../lib/notice.ts";
import { cacheWriteError, packageFile } from "../process/deno_command.ts";
import type { FramedChild } from "../process/framed_child.ts";
import { BuiltFiles, DamagedFileError } from "./built_files.ts";
import { isIntactFile, withChecksum } from "./guest/checksummed_file.ts";
import { isIntactArchive } from "./guest/python/archive.ts";
import { builderLaunch, guestFolder, type Launch } from "./launch.ts";

const ZONE_SOURCES = ["moment-timezone/data/packed/latest.json", "tzdata/timezone-data.json"];

/** Starts a sandbox process, which is killed when `signal` aborts. */
export type Spawn = (launch: Launch, signal?: AbortSignal) => Promise<FramedChild>;

/**
 * The memory snapshot that Python processes start from, and its library of time zones and bytecode. Both are built
 * once, in a sandbox, and their names include a hash of their inputs.
 */
export class SnapshotCache {
  readonly pyodideFolder: string = dirname(packageFile("pyodide"));
  readonly prefix: Promise<string> = pythonCachePrefix();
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
    const files = await (this.#files ??= this.#createFiles());
    return files.use(signal, (paths) => load([this.pyodideFolder, ...paths]));
  }

  /** For a process that can fail for other reasons, which must not have the snapshot rebuilt. */
  intactAssets(signal: AbortSignal): Promise<string[]> {
    return this.use(signal, (assets) => {
      const damaged = assets.slice(1).find((path) => !isIntactArchive(path));
      return damaged ? Promise.reject(new DamagedFileError(damaged)) : Promise.resolve(assets);
    });
  }

  async #createFiles(): Promise<BuiltFiles> {
    const assets = [this.pyodideFolder, guestFolder("python"), ...ZONE_SOURCES.map(packageFile)];
    const prefix = join(this.#cacheDir, await this.prefix);

    return new BuiltFiles({
      title: "The Python snapshot",
      progress: "Building the Python snapshot. This takes a few seconds, once.",
      paths: [`${prefix}.snapshot`, `${prefix}.library`],
      hasOwnInputs: true,
      startBuilder: (signal) => this.#spawn(builderLaunch("build.ts", assets), signal),
    }, this.#notify);
  }
}

/** The prefix of this version's Python cache files. It changes whenever any input of the Python guest does. */
export async function pythonCachePrefix(): Promise<string> {
  const version = Deno.readTextFileSync(join(dirname(packageFile("pyodide")), "package.json"));

  // The zone files are too large to read at every start, but their paths include their versions.
  const parts = [version, ...sourcesIn(guestFolder("python")).flat(), ...ZONE_SOURCES.map(packageFile)];
  return `python-${await fingerprintOf(parts)}`;
}

export async function preludeName(sources = preludeSources()): Promise<string> {
  return `javascript-${await fingerprintOf([
    ...sources.flat(),
    ...vendoredFolders().flat(),
    ...vendoredModules().flat(),
  ])}.prelude`;
}

/**
 * Returns the path of a JSON file that holds each module of the JavaScript prelude with its types stripped. The file is
 * cached, because stripping would take most of a process's start-up time.
 */
export async function strippedPrelude(cacheDir: string): Promise<string> {
  const sources = preludeSources();
  const path = join(cacheDir, await preludeName(sources));
  if (await isIntactFile(path)) return path;

  const { stripTypeScriptTypes } = await import("node:module");
  const stripped = sources.map(([name, source]) => [name, stripTypeScriptTypes(source)]);
  const modules = Object.fromEntries([
    ...stripped,
    ...vendoredSources(),
    ...vendoredModules().map(([name, path]) => [name, Deno.readTextFileSync(path)]),
  ]);

  try {
    await Deno.mkdir(cacheDir, { recursive: true, mode: 0o700 });
    await writeAtomically(path, [await withChecksum(new TextEncoder().encode(JSON.stringify(modules)))]);
    return path;
  } catch (cause) {
    throw cacheWriteError(cacheDir, cause);
  }
}

function preludeSources(): [name: string, source: string][] {
  return sourcesIn(join(guestFolder("javascript"), "prelude"));
}

/** The npm packages that some of Node's modules are made of. The path of each folder includes its version. */
function vendoredFolders(): [prefix: string, folder: string][] {
  return [
    ["events/", dirname(packageFile("events/events.js"))],
    ["readable-stream/lib/", dirname(dirname(packageFile("readable-stream")))],
    ["string_decoder/lib/", dirname(packageFile("string_decoder/lib/string_decoder.js"))],
  ];
}

/** The npm packages in the prelude that are one ES module each. */
function vendoredModules(): [name: string, path: string][] {
  return ["resolve-pkg-maps", "web-streams-polyfill"].map((name) => [`${name}.mjs`, packageFile(name)]);
}

/** Each CommonJS file becomes a module that exports it as a function. */
function vendoredSources(): [name: string, source: string][] {
  return vendoredFolders().flatMap(([prefix, folder]) => sourcesIn(folder, prefix, /^(?!.*\/tests\/).*\.js$/))
    .map(([name, source]) => [name, `export function run(module, exports, require) {${source}\n}`]);
}

/** The files below a folder whose names match, in a fixed order. */
function sourcesIn(folder: string, prefix = "", names = /\.(py|ts)$/): [name: string, source: string][] {
  return Array.from(Deno.readDirSync(folder)).sort((a, b) => a.name < b.name ? -1 : 1).flatMap(
    ({ name, isDirectory }) => {
      if (isDirectory) return sourcesIn(join(folder, name), `${prefix}${name}/`, names);
      return names.test(prefix + name) ? [[prefix + name, Deno.readTextFileSync(join(folder, name))]] : [];
    },
  );
}

/** A short hash, for the name of a file that is built from these texts. */
export async function fingerprintOf(texts: readonly string[]): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(texts.join("\0")));
  return new Uint8Array(digest, 0, 8).toHex();
}
