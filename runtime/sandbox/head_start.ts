import { dirname, join } from "node:path";
import { unlessThrown } from "../lib/errors.ts";
import { packageFile } from "../process/deno_command.ts";
import { PipesFolder } from "../process/pipes_folder.ts";
import { mainLaunch, sandboxCommand } from "./launch.ts";

/** The key under which the command line passes a `HeadStart` in a runtime's options. It is not public. */
export const HEAD_START = Symbol();

export function headStartIn(options: object, cacheDir: string): HeadStart | undefined {
  const headStart: HeadStart | undefined = Reflect.get(options, HEAD_START);
  return headStart?.cacheDir === cacheDir ? headStart : undefined;
}

/**
 * A Python process that is started on a guess, so that it boots while the host is still loading. The runtime uses it
 * only if it would have started the very same one. Otherwise it runs nothing.
 */
export class HeadStart {
  readonly cacheDir: string;
  /** The folder of its pipes, for the runtime to use as its own. */
  readonly folder: PipesFolder;
  readonly #channel: string;
  readonly #assets: string[];
  #process?: Deno.ChildProcess;

  /** Guesses that the newest snapshot in the cache is the right one. It throws if there is none. */
  constructor(cacheDir: string) {
    const age = (path: string) => -Number(Deno.statSync(path).mtime);
    const snapshots = Array.from(Deno.readDirSync(cacheDir), ({ name }) => join(cacheDir, name))
      .filter((path) => path.endsWith(".snapshot"));
    const snapshot = snapshots.reduce((newest, path) => age(path) < age(newest) ? path : newest);

    this.cacheDir = cacheDir;
    this.folder = new PipesFolder(cacheDir);
    this.#channel = join(this.folder.path, crypto.randomUUID());
    this.#assets = [dirname(packageFile("pyodide")), snapshot, snapshot.replace(/snapshot$/, "library")];

    this.folder.create();
    addEventListener("unload", () => this.#discard());
    const launch = mainLaunch("python", { assets: this.#assets, channel: this.#channel });
    this.#process = sandboxCommand(launch, cacheDir).spawn();
  }

  /** Hands over the process, once, if it boots from these files. Otherwise it ends the process. */
  take(assets: readonly string[]): { process: Deno.ChildProcess; channel: string } | undefined {
    const process = this.#process;
    this.#process = undefined;

    if (process && assets.join("\0") === this.#assets.join("\0")) return { process, channel: this.#channel };
    unlessThrown(() => process?.kill("SIGKILL"));
  }

  #discard(): void {
    unlessThrown(() => this.#process?.kill("SIGKILL"));
    unlessThrown(() => Deno.removeSync(this.folder.path, { recursive: true }));
  }
}
