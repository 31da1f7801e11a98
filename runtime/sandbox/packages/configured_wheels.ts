import { basename, join, resolve } from "node:path";
import { messageOf } from "../../lib/errors.ts";
import { sha256 } from "../../lib/hash.ts";
import type { Notify } from "../../lib/notice.ts";
import type { PythonConfig } from "../config.ts";
import { PackageError } from "./package_error.ts";
import { RecordedHashes } from "./recorded_hashes.ts";
import type { LocalWheel } from "./resolve_wheels.ts";
import { readTarget } from "./target.ts";
import { WheelStore } from "./wheel_store.ts";

const DEFAULT_DISTRIBUTION = "https://cdn.jsdelivr.net/pyodide/vVERSION/full/";

interface WheelOptions {
  home: string;
  cacheDir: string;
  pyodideFolder: string;
  notify: Notify;
  signal: AbortSignal;
}

/** The cached paths of the configured wheels and their dependencies. Only the first call needs the network. */
export async function configuredWheels(config: PythonConfig, options: WheelOptions): Promise<string[]> {
  const { home, cacheDir, pyodideFolder, notify, signal } = options;
  const { version } = JSON.parse(await Deno.readTextFile(join(pyodideFolder, "package.json")));
  const indexUrl = config.index_url;
  const distributionUrl = config.distribution_url ?? DEFAULT_DISTRIBUTION.replace("VERSION", version);

  const lines = config.packages.filter((entry) => !isWheelPath(entry));
  const files = await Promise.all(config.packages.filter(isWheelPath).map(readLocal));
  const fileHashes = files.map(({ bytes }) => sha256(bytes));
  const key = sha256(JSON.stringify([version, indexUrl, distributionUrl, lines, fileHashes]));

  const store = new WheelStore(cacheDir);
  let hashes = await store.loadResolution(key);

  if (!hashes) {
    const { fetchWheels } = await import("./resolve_wheels.ts");
    const target = await readTarget(pyodideFolder);
    const recorded = new RecordedHashes(home);

    hashes = await fetchWheels(lines, files, { indexUrl, distributionUrl, target, store, recorded, notify, signal });
    await store.saveResolution(key, hashes);
  }
  return hashes.map((hash) => store.pathOf(hash));
}

function isWheelPath(entry: string): boolean {
  return entry.endsWith(".whl") && !entry.includes("://");
}

async function readLocal(path: string): Promise<LocalWheel> {
  try {
    return { filename: basename(path), bytes: await Deno.readFile(path) };
  } catch (error) {
    throw new PackageError(`${resolve(path)} cannot be read: ${messageOf(error)}. Correct the path, or remove it.`);
  }
}
