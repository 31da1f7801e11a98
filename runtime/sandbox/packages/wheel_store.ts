import { dirname, join } from "node:path";
import { z } from "zod";
import { writeAtomically } from "../../lib/fs.ts";
import { sha256 } from "../../lib/hash.ts";
import { cacheWriteError } from "../../process/deno_command.ts";

const SHA_256 = /^[\da-f]{64}$/;
const resolution = z.array(z.string().regex(SHA_256));

/**
 * Caches wheels by hash, and the wheels that each list of requirements resolved to. A damaged file counts as absent.
 */
export class WheelStore {
  readonly #cacheDir: string;

  constructor(cacheDir: string) {
    this.#cacheDir = cacheDir;
  }

  pathOf(hash: string): string {
    return join(this.#cacheDir, "wheels", `${hash}.whl`);
  }

  async read(hash: string): Promise<Uint8Array<ArrayBuffer> | undefined> {
    if (!SHA_256.test(hash)) return undefined;

    const bytes = await Deno.readFile(this.pathOf(hash)).catch(() => undefined);
    return bytes && sha256(bytes) === hash ? bytes : undefined;
  }

  /** Returns the wheel's hash. */
  async add(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
    const hash = sha256(bytes);
    await this.#write(this.pathOf(hash), bytes);
    return hash;
  }

  /** The hashes saved under this key, or `undefined` unless all of their wheels are in the store. */
  async loadResolution(key: string): Promise<string[] | undefined> {
    const hashes = await this.#readResolution(key);

    for (const hash of hashes ?? []) {
      if (!await this.read(hash)) return undefined;
    }
    return hashes;
  }

  saveResolution(key: string, hashes: string[]): Promise<void> {
    return this.#write(this.#resolutionPath(key), new TextEncoder().encode(JSON.stringify(hashes)));
  }

  /** The files that are damaged, and the resolutions that name a wheel that is not here. */
  async *findDamage(): AsyncGenerator<{ path: string; missingWheel?: string }> {
    const wheels = await this.#namesIn("wheels", ".whl");
    for (const hash of wheels) {
      if (!await this.read(hash)) yield { path: this.pathOf(hash) };
    }

    for (const key of await this.#namesIn("resolutions", ".json")) {
      const path = this.#resolutionPath(key);
      const hashes = await this.#readResolution(key);
      const missing = hashes?.find((hash) => !wheels.includes(hash));

      if (!hashes) yield { path };
      else if (missing !== undefined) yield { path, missingWheel: this.pathOf(missing) };
    }
  }

  /** The names without their ending. Partly written files have a different ending, and so are skipped. */
  async #namesIn(folder: string, ending: string): Promise<string[]> {
    const entries = await Array.fromAsync(Deno.readDir(join(this.#cacheDir, folder))).catch(() => []);
    return entries.flatMap(({ name }) => name.endsWith(ending) ? name.slice(0, -ending.length) : []).sort();
  }

  #readResolution(key: string): Promise<string[] | undefined> {
    const text = Deno.readTextFile(this.#resolutionPath(key));
    return text.then((json) => resolution.parse(JSON.parse(json))).catch(() => undefined);
  }

  #resolutionPath(key: string): string {
    return join(this.#cacheDir, "resolutions", `${key}.json`);
  }

  async #write(path: string, bytes: Uint8Array): Promise<void> {
    try {
      await Deno.mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await writeAtomically(path, [bytes]);
    } catch (error) {
      throw cacheWriteError(this.#cacheDir, error);
    }
  }
}
