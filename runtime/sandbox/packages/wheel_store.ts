import { dirname, join } from "node:path";
import { z } from "zod";
import { writeAtomically } from "../../lib/fs.ts";
import { sha256 } from "../../lib/hash.ts";
import { cacheWriteError } from "../../process/deno_command.ts";

export const wheelHash = z.string().regex(/^[\da-f]{64}$/);

/** What is remembered, by the ending of its file in the `resolutions` folder. Deleting that folder upgrades packages. */
const RECORDS = {
  /** The wheels that a list of requirements resolved to. */
  resolved: z.array(z.object({ name: z.string(), version: z.string(), hash: wheelHash })),
  /** The wheels of one project that fit one interpreter. Every list is resolved against the same ones. */
  releases: z.array(z.object({
    filename: z.string(),
    url: z.url(),
    /** Hexadecimal digests, by the name of their algorithm. */
    hashes: z.record(z.string(), z.string()),
    /** A specifier, or empty. */
    python: z.string(),
    isYanked: z.boolean(),
    /** For a pure wheel of a project that has since become compiled: its newest version, which does not fit. */
    supersededBy: z.string().optional(),
  })),
  /** Whether a requirement works in the sandbox. */
  works: z.boolean(),
};

type Records = { [Kind in keyof typeof RECORDS]: z.output<typeof RECORDS[Kind]> };

export type StoredWheel = Records["resolved"][number];
export type ListedFile = Records["releases"][number];

/** Caches wheels by hash, and what has been found out about requirements. A damaged file counts as absent. */
export class WheelStore {
  readonly #cacheDir: string;

  constructor(cacheDir: string) {
    this.#cacheDir = cacheDir;
  }

  pathOf(hash: string): string {
    return join(this.#cacheDir, "wheels", `${hash}.whl`);
  }

  async read(hash: string): Promise<Uint8Array<ArrayBuffer> | undefined> {
    if (!wheelHash.safeParse(hash).success) return undefined;

    const bytes = await Deno.readFile(this.pathOf(hash)).catch(() => undefined);
    return bytes && sha256(bytes) === hash ? bytes : undefined;
  }

  /** Returns the wheel's hash. */
  async add(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
    const hash = sha256(bytes);
    await this.#write(this.pathOf(hash), bytes);
    return hash;
  }

  load<Kind extends keyof Records>(kind: Kind, key: string): Promise<Records[Kind] | undefined> {
    const text = Deno.readTextFile(this.#recordPath(kind, key));
    return text.then((json) => RECORDS[kind].parse(JSON.parse(json)) as Records[Kind]).catch(() => undefined);
  }

  save<Kind extends keyof Records>(kind: Kind, key: string, record: Records[Kind]): Promise<void> {
    return this.#write(this.#recordPath(kind, key), new TextEncoder().encode(JSON.stringify(record)));
  }

  /** The files that are damaged, and the resolutions that name a wheel that is not here. */
  async *findDamage(): AsyncGenerator<{ path: string; missingWheel?: string }> {
    const wheels = await this.#namesIn("wheels", ".whl");
    for (const hash of wheels) {
      if (!await this.read(hash)) yield { path: this.pathOf(hash) };
    }

    for (const key of await this.#namesIn("resolutions", ".resolved")) {
      const path = this.#recordPath("resolved", key);
      const resolved = await this.load("resolved", key);
      const missing = resolved?.find(({ hash }) => !wheels.includes(hash));

      if (!resolved) yield { path };
      else if (missing) yield { path, missingWheel: this.pathOf(missing.hash) };
    }
  }

  /** The names without their ending. Partly written files have a different ending, and so are skipped. */
  async #namesIn(folder: string, ending: string): Promise<string[]> {
    const entries = await Array.fromAsync(Deno.readDir(join(this.#cacheDir, folder))).catch(() => []);
    return entries.flatMap(({ name }) => name.endsWith(ending) ? name.slice(0, -ending.length) : []).sort();
  }

  #recordPath(kind: keyof Records, key: string): string {
    return join(this.#cacheDir, "resolutions", `${key}.${kind}`);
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
