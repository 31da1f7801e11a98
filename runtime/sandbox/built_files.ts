import { dirname, extname, join } from "node:path";
import { ToolError } from "../lib/errors.ts";
import { writeAtomically } from "../lib/fs.ts";
import { MIB } from "../lib/limits.ts";
import type { Notify } from "../lib/notice.ts";
import { cacheWriteError } from "../process/deno_command.ts";
import { type FramedChild, rejectFrame } from "../process/framed_child.ts";
import { Kind } from "../process/frames.ts";
import { isCrash } from "./launch.ts";
import { BootError } from "./sandbox.ts";
import { systemLimitError } from "./system_limits.ts";

/** Other versions and settings may share the cache, so their files are left alone for this long. */
const STALE_AFTER_MS = 7 * 24 * 3600 * 1000;
const MAX_BYTES = 2048 * MIB;

/** How often a build is tried, unless its inputs may be at fault. */
const TRIES = 3;

export interface BuildSpec {
  /** What messages call the files. */
  title: string;
  /** The notice that is shown when a build starts. */
  progress: string;
  /** The files' paths, in the order in which the builder numbers them. */
  paths: [string, ...string[]];
  /** Whether its inputs are all our own, so that an error is more likely to be chance than their fault. */
  hasOwnInputs?: boolean;
  startBuilder(signal: AbortSignal): Promise<FramedChild>;
}

/** Names the damaged file, so that other files loaded with it are not rebuilt needlessly. */
export class DamagedFileError extends ToolError {
  readonly path: string;

  constructor(path: string) {
    super(
      "failed",
      `${path} is damaged, even when rebuilt. Check the disk, or set sandbox.cache_dir to another folder.`,
    );
    this.path = path;
  }
}

/** Files in the cache that a sandbox process builds when they are missing or damaged. */
export class BuiltFiles {
  readonly #spec: BuildSpec;
  readonly #notify: Notify;
  #building?: Promise<void>;

  constructor(spec: BuildSpec, notify: Notify) {
    this.#spec = spec;
    this.#notify = notify;
  }

  /** Calls `load` with the paths. If the files may be why that fails, they are rebuilt for one more try. */
  async use<Loaded>(signal: AbortSignal, load: (paths: string[]) => Promise<Loaded>): Promise<Loaded> {
    const { title, paths } = this.#spec;

    if (!this.#building && await Deno.stat(paths[0]).then(() => true, () => false)) {
      try {
        return await load(paths);
      } catch (error) {
        signal.throwIfAborted();
        const isSuspect = error instanceof BootError && !systemLimitError(error);
        if (!(error instanceof DamagedFileError ? paths.includes(error.path) : isSuspect)) throw error;
        this.#notify({ level: "warning", message: `${title} at ${paths[0]} did not load, and will be rebuilt.` });
      }
    }

    await (this.#building ??= this.build(signal).finally(() => this.#building = undefined));
    return await load(paths);
  }

  async build(signal: AbortSignal): Promise<void> {
    const { progress, paths } = this.#spec;
    this.#notify({ level: "progress", message: progress });
    const files = await this.#runBuilder(signal);

    try {
      // The cache may have been deleted meanwhile.
      await Deno.mkdir(dirname(paths[0]), { recursive: true, mode: 0o700 });
      await Promise.all(paths.map(removeStale));
      // The first file is written last, because `use` takes its presence to mean that all the files exist.
      for (const [id, path] of Array.from(paths.entries()).reverse()) await writeAtomically(path, files[id]!);
    } catch (error) {
      throw cacheWriteError(dirname(paths[0]), error);
    }
  }

  async #runBuilder(signal: AbortSignal, tries = 1): Promise<Uint8Array[][]> {
    const { title, paths, hasOwnInputs, startBuilder } = this.#spec;
    const files = paths.map((): Uint8Array[] => []);
    let bytes = 0;
    let isComplete = false;

    await using builder = await startBuilder(signal);
    builder.onFrame = (frame) => {
      bytes += frame.payload.length;
      if (bytes > MAX_BYTES) throw new Error(`over ${MAX_BYTES / MIB} MB of files`);

      if (frame.kind === Kind.done) isComplete = true;
      else if (frame.kind === Kind.snapshot && files[frame.id]) files[frame.id]!.push(frame.payload);
      else rejectFrame(frame);
    };

    const how = await builder.ended;
    if (isComplete) return files;

    const failure = `${title} could not be built: its process ${how}`;
    const mayBeChance = hasOwnInputs || builder.wasKilledByOthers || isCrash(how);
    if (!mayBeChance || tries === TRIES || signal.aborted) throw new ToolError("failed", failure);

    this.#notify({ level: "warning", message: `${failure}\nTrying again.` });
    return await this.#runBuilder(signal, tries + 1);
  }
}

/** Removes old `python-` files with the same extension as `path`, and partly written copies of them. */
async function removeStale(path: string): Promise<void> {
  const folder = dirname(path);

  for await (const { name } of Deno.readDir(folder)) {
    if (!name.startsWith("python-") || !name.includes(extname(path))) continue;

    const file = join(folder, name);
    const modified = await Deno.stat(file).then(({ mtime }) => Number(mtime), () => Date.now());
    if (Date.now() - modified > STALE_AFTER_MS) await Deno.remove(file).catch(() => {});
  }
}
