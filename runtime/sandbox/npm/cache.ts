import { join } from "node:path";
import { writeAtomically } from "../../lib/fs.ts";
import { waitForLock } from "../../lib/locks.ts";
import { cacheWriteError } from "../../process/deno_command.ts";
import { bodyOf, isIntactFile, matchesChecksum, withChecksum } from "../guest/checksummed_file.ts";
import { fingerprintOf } from "../guest_cache.ts";

const FOLDERS = ["bundles", "tarballs", "versions"] as const;

type Folder = typeof FOLDERS[number];
type Bytes = Uint8Array<ArrayBuffer>;

/** The `npm` folder of the cache. Each file has a checksum and is written once, and a damaged one counts as absent. */
export class NpmCache {
  readonly #cacheDir: string;

  constructor(cacheDir: string) {
    this.#cacheDir = cacheDir;
  }

  /**
   * Returns the file with this key, which `create` makes if there is none. Processes take turns at that, so they all get
   * the same file. Making a bundle may use the other folders, but no other call may be nested: it could deadlock.
   */
  async get(folder: Folder, key: readonly string[], signal: AbortSignal, create: () => Promise<Bytes>): Promise<Bytes> {
    const name = await fingerprintOf(key);
    const path = join(this.#cacheDir, "npm", folder, name);
    const cached = await readIntact(path);
    if (cached) return cached;

    // Keys share a fixed number of lock files, so that none is left behind by each key that fails.
    using lock = await this.#writing(async () => {
      for (const each of [folder, "locks"]) {
        await Deno.mkdir(join(this.#cacheDir, "npm", each), { recursive: true, mode: 0o700 });
      }
      const file = join(this.#cacheDir, "npm", "locks", `${folder}-${name.slice(0, 2)}`);
      return await Deno.open(file, { write: true, create: true, mode: 0o600 });
    });
    await waitForLock(lock, { signal });

    const made = await readIntact(path);
    if (made) return made;

    const body = await create();
    await this.#writing(async () => await writeAtomically(path, [await withChecksum(body)]));
    return body;
  }

  /** The paths of the files that do not match their checksums. */
  async *findDamage(): AsyncGenerator<string> {
    for (const folder of FOLDERS.map((name) => join(this.#cacheDir, "npm", name))) {
      for (const { name } of await Array.fromAsync(Deno.readDir(folder)).catch(() => [])) {
        if (!name.startsWith(".") && !await isIntactFile(join(folder, name))) yield join(folder, name);
      }
    }
  }

  #writing<Result>(work: () => Promise<Result>): Promise<Result> {
    return work().catch((cause) => {
      throw cacheWriteError(this.#cacheDir, cause);
    });
  }
}

async function readIntact(path: string): Promise<Bytes | undefined> {
  const file = await Deno.readFile(path).catch(() => undefined);
  return file && await matchesChecksum(file) ? bodyOf(file) : undefined;
}
