import { join } from "node:path";
import { messageOf } from "../../lib/errors.ts";
import { writeAtomically } from "../../lib/fs.ts";
import { PackageError } from "./package_error.ts";

/**
 * The SHA-256 that each wheel had on first use, for wheels whose index gave none. They are kept in the home folder,
 * because the cache may be deleted at any time.
 */
export class RecordedHashes {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = join(home, "wheel_hashes");
  }

  pathOf(filename: string): string {
    return join(this.#folder, `${encodeURIComponent(filename.toLowerCase())}.sha256`);
  }

  async read(filename: string): Promise<string | undefined> {
    try {
      return (await Deno.readTextFile(this.pathOf(filename))).trim();
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return undefined;
      throw new PackageError(`The recorded hash of ${filename} cannot be read: ${messageOf(error)}.`);
    }
  }

  async record(filename: string, hash: string): Promise<void> {
    try {
      await Deno.mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await writeAtomically(this.pathOf(filename), [new TextEncoder().encode(`${hash}\n`)], { isDurable: true });
    } catch (error) {
      throw new PackageError(`The hash of ${filename} cannot be recorded in ${this.#folder}: ${messageOf(error)}.`);
    }
  }
}
