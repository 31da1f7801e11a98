import { dirname, join } from "node:path";
import { packageFile, unusableCache } from "../deno_command.ts";
import type { Notify } from "../notice.ts";
import { ToolError } from "../tool_error.ts";
import { type FramedChild, rejectFrame } from "./framed_child.ts";
import { Kind } from "./frames.ts";
import { guestFolder, type Launch } from "./launch.ts";

/** Other versions may share the cache, so their snapshots are left alone for this long. */
const STALE_AFTER_MS = 7 * 24 * 3600 * 1000;

export type Spawn = (launch: Omit<Launch, "cacheDir">, signal: AbortSignal) => Promise<FramedChild>;

/** The memory image that Python processes start from. It is built once, in a sandbox, and named for all that went in. */
export class SnapshotCache {
  readonly pyodideFolder: string = dirname(packageFile("pyodide"));
  readonly #cacheDir: string;
  readonly #spawn: Spawn;
  readonly #notify: Notify;
  #path?: Promise<string>;
  #building?: Promise<void>;

  constructor(cacheDir: string, spawn: Spawn, notify: Notify) {
    this.#cacheDir = cacheDir;
    this.#spawn = spawn;
    this.#notify = notify;
  }

  /** Calls `load` with the snapshot's path. If that fails the file may be damaged, so it is rebuilt for one more try. */
  async use<Loaded>(signal: AbortSignal, load: (path: string) => Promise<Loaded>): Promise<Loaded> {
    const path = await (this.#path ??= this.#name());

    if (!this.#building && await exists(path)) {
      try {
        return await load(path);
      } catch {
        signal.throwIfAborted();
        this.#notify({
          level: "warning",
          message: `The Python snapshot at ${path} did not load, and will be rebuilt.`,
        });
      }
    }

    await (this.#building ??= this.#build(path, signal).finally(() => this.#building = undefined));
    return await load(path);
  }

  async #name(): Promise<string> {
    const files = [join(this.pyodideFolder, "package.json"), ...filesIn(guestFolder("python"))];
    const sources = files.map((file) => Deno.readTextFileSync(file)).join("\0");

    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(sources));
    return join(this.#cacheDir, `python-${new Uint8Array(digest, 0, 8).toHex()}.snapshot`);
  }

  async #build(path: string, signal: AbortSignal): Promise<void> {
    this.#notify({ level: "progress", message: "Building the Python snapshot. This takes a few seconds, once." });

    const assets = [this.pyodideFolder, join(guestFolder("python"), "talaria")];
    await using builder = await this.#spawn({ engine: "python", entry: "build.ts", assets }, signal);

    let snapshot: Uint8Array | undefined;
    builder.onFrame = (frame) => snapshot = frame.kind === Kind.snapshot ? frame.payload : rejectFrame(frame);
    const how = await builder.ended;
    if (!snapshot) throw new ToolError("failed", `The Python snapshot could not be built: its process ${how}`);

    await this.#save(path, snapshot);
  }

  async #save(path: string, snapshot: Uint8Array): Promise<void> {
    const draft = `${path}.${crypto.randomUUID()}`;

    try {
      await this.#removeStale();
      await Deno.writeFile(draft, snapshot, { mode: 0o600 });
      await Deno.rename(draft, path);
    } catch (error) {
      await Deno.remove(draft).catch(() => {});
      throw unusableCache(this.#cacheDir, error);
    }
  }

  async #removeStale(): Promise<void> {
    for await (const { name } of Deno.readDir(this.#cacheDir)) {
      if (!/^python-\w+\.snapshot/.test(name)) continue;

      const file = join(this.#cacheDir, name);
      const modified = await Deno.stat(file).then(({ mtime }) => Number(mtime), () => Date.now());
      if (Date.now() - modified > STALE_AFTER_MS) await Deno.remove(file).catch(() => {});
    }
  }
}

function filesIn(folder: string): string[] {
  return Array.from(Deno.readDirSync(folder))
    .flatMap(({ name, isDirectory }) => isDirectory ? filesIn(join(folder, name)) : [join(folder, name)])
    .filter((path) => /\.(py|ts)$/.test(path))
    .sort();
}

function exists(path: string): Promise<boolean> {
  return Deno.stat(path).then(() => true, () => false);
}
