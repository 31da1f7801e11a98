import { existsSync } from "node:fs";
import { join } from "node:path";
import { untilAborted } from "../../lib/async.ts";
import type { Locks } from "../../lib/locks.ts";
import type { Notify } from "../../lib/notice.ts";
import { cacheWriteError } from "../../process/deno_command.ts";
import type { FindProgram } from "../../process/find_program.ts";
import { INSTALLER_PATH } from "../launch.ts";
import { PackageError } from "./package_error.ts";
import type { NativeInterpreter } from "./target.ts";
import type { StoredWheel, WheelStore } from "./wheel_store.ts";

/** As in `wheel_installer.py`. */
const WRONG_VERSION_STATUS = 3;

interface SiteFoldersOptions {
  /** Commands can read this folder, and cannot write it. */
  folder: string;
  store: WheelStore;
  findProgram: FindProgram;
  turns: Locks;
  notify: Notify;
  /** Aborts when the runtime closes. */
  signal: AbortSignal;
}

/** Wheels as the native engine on this machine reads them: each one unpacked and compiled into a folder, for all runs. */
export class SiteFolders {
  readonly #options: SiteFoldersOptions;

  constructor(options: SiteFoldersOptions) {
    this.#options = options;
  }

  /** Returns `undefined` unless the wheel is installed. */
  find(hash: string, { cache_tag }: NativeInterpreter): string | undefined {
    const path = join(this.#options.folder, cache_tag, hash);
    return existsSync(path) ? path : undefined;
  }

  /** Installs the wheels that are missing, if this machine has a trusted Python of the interpreter's version. */
  async add(wheels: readonly StoredWheel[], interpreter: NativeInterpreter, signal: AbortSignal): Promise<void> {
    if (wheels.every(({ hash }) => this.find(hash, interpreter))) return;
    await untilAborted(
      this.#options.turns.hold([this], this.#options.signal, () => this.#install(wheels, interpreter)),
      signal,
    );
  }

  async #install(wheels: readonly StoredWheel[], interpreter: NativeInterpreter): Promise<void> {
    const { folder, store, findProgram, notify, signal } = this.#options;
    const missing = wheels.filter(({ hash }) => !this.find(hash, interpreter));
    if (missing.length === 0) return;

    const names = missing.map(({ name, version }) => `${name} ${version}`).join(", ");
    notify({ level: "progress", message: `Installing ${names}.` });
    await Deno.mkdir(folder, { recursive: true, mode: 0o700 }).catch((error) => {
      throw cacheWriteError(folder, error);
    });

    const { cache_tag: tag, python: version } = interpreter;
    const args = ["-I", "-S", INSTALLER_PATH, tag, join(folder, tag), ...missing.map(({ hash }) => store.pathOf(hash))];

    for (
      const python of ["python3", `python${version.split(".", 2).join(".")}`].flatMap((name) => findProgram(name) ?? [])
    ) {
      const { code, stderr } = await new Deno.Command(python, { args, cwd: "/", stdout: "null", signal }).output();
      if (code === 0) return;
      if (code === WRONG_VERSION_STATUS) continue;

      const [cause] = new TextDecoder().decode(stderr).trim().split("\n").slice(-1);
      throw new PackageError(`${names} could not be installed in ${folder}: ${cause || `status ${code}`}.`);
    }
  }
}
