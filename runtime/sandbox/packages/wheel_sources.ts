import { createHash } from "node:crypto";
import { filter, rcompare, satisfies, validRange } from "@renovatebot/pep440";
import { messageOf } from "../../lib/errors.ts";
import { sha256 } from "../../lib/hash.ts";
import type { Notify } from "../../lib/notice.ts";
import { download, DownloadError, folderUrl } from "./download.ts";
import { PackageError } from "./package_error.ts";
import { indexOfPip, type ListedFile, PAGE_TYPES, readProjectPage } from "./package_index.ts";
import type { RecordedHashes } from "./recorded_hashes.ts";
import { normalizeName, requesterOf, type Requirement } from "./requirement.ts";
import type { Target } from "./target.ts";
import { inspectWheel, type Metadata, readWheelName, type WheelName } from "./wheel_file.ts";
import type { WheelStore } from "./wheel_store.ts";

const HASH_ALGORITHMS = ["sha256", "sha512", "sha384", "sha224", "sha1", "md5"];
const INDEX_HINT = "Check the network and sandbox.python.index_url, or list the path of a wheel file instead.";

export interface Wheel extends Metadata {
  name: string;
  version: string;
  hash: string;
}

export interface SourceOptions {
  /** The default is pip's index. */
  indexUrl?: string;
  distributionUrl: string | false;
  target: Target;
  store: WheelStore;
  recorded: RecordedHashes;
  notify: Notify;
  signal: AbortSignal;
}

type Release = ListedFile & WheelName;

/** Finds wheels: first among the configured files, then in Pyodide's distribution, then in the index. */
export class WheelSources {
  readonly #options: SourceOptions;
  readonly #local = new Map<string, Wheel>();
  readonly #releases = new Map<string, Release[]>();
  #distribution?: URL;
  #indexUrl?: URL;

  constructor(options: SourceOptions) {
    this.#options = options;
    if (options.distributionUrl) this.#distribution = folderUrl(options.distributionUrl);
  }

  /** Makes a file the only candidate for its package. */
  async addLocal(filename: string, bytes: Uint8Array<ArrayBuffer>): Promise<Wheel> {
    const { target, store } = this.#options;
    const named = readWheelName(filename, target);
    if (!named) {
      throw new PackageError(`${filename} is not named as a wheel that runs here. ${compatibilityHint(target)}`);
    }

    const wheel = { ...named, ...inspectWheel(filename, bytes), hash: await store.add(bytes) };
    if (!supportsPython(wheel, target)) {
      throw new PackageError(`${filename} needs Python ${wheel.python}. ${compatibilityHint(target)}`);
    }

    this.#local.set(wheel.name, wheel);
    return wheel;
  }

  /** The wheels of a package that have the right version, best first. Each is fetched only when it is asked for. */
  async *candidates(requirement: Requirement, specifier: string): AsyncGenerator<Wheel> {
    const { name } = requirement;
    const { target } = this.#options;

    const local = this.#local.get(name);
    if (local && allows(specifier, local.version)) yield local;
    if (local) return;

    const build = await this.#fromDistribution(name, specifier);
    if (build) yield build;

    const releases = await this.#releasesOf(name);
    if (releases.length === 0 && !(this.#distribution && Object.hasOwn(target.builds, name))) {
      throw new PackageError(
        `The index has no wheel of ${name} that runs here, and ${requesterOf(requirement)} asks for it. ` +
          `Check the name, or list the path of such a wheel. ${compatibilityHint(target)}`,
      );
    }

    for (const release of bestFirst(releases, specifier)) {
      const wheel = await this.#fetch(release, await this.#index()).catch(explainIndexFailure(name));
      if (supportsPython(wheel, target)) yield wheel;
    }
  }

  async #index(): Promise<URL> {
    return this.#indexUrl ??= folderUrl(this.#options.indexUrl ?? await indexOfPip(this.#options.signal));
  }

  async #fromDistribution(name: string, specifier: string): Promise<Wheel | undefined> {
    const { target: { builds }, notify } = this.#options;
    const baseUrl = this.#distribution;
    if (!baseUrl || !Object.hasOwn(builds, name)) return undefined;

    const { version, file_name: filename, sha256: hash, depends } = builds[name]!;
    if (!allows(specifier, version)) return undefined;

    try {
      const url = new URL(filename, baseUrl);
      const wheel = await this.#fetch({ name, version, filename, url, hashes: { sha256: hash } }, baseUrl);
      return { ...wheel, requires: requirementsOfBuild(wheel.requires, depends) };
    } catch (error) {
      if (!(error instanceof DownloadError)) throw error;

      notify({ level: "warning", message: `Using the index in place of Pyodide's distribution. ${error.message}.` });
      this.#distribution = undefined;
      return undefined;
    }
  }

  async #releasesOf(name: string): Promise<Release[]> {
    const { target, signal } = this.#options;
    if (this.#releases.has(name)) return this.#releases.get(name)!;

    const baseUrl = await this.#index();
    const files = await download(new URL(`${name}/`, baseUrl), { baseUrl, signal, accept: PAGE_TYPES })
      .then(readProjectPage)
      .catch((error) => error.status === 404 ? [] : explainIndexFailure(name)(error));

    const releases = files.flatMap((file) => {
      const named = readWheelName(file.filename, target);
      return named?.name === name && supportsPython(file, target) ? [{ ...file, ...named }] : [];
    });
    this.#releases.set(name, releases);
    return releases;
  }

  async #fetch(file: Omit<Release, "rank" | "python" | "isYanked">, baseUrl: URL): Promise<Wheel> {
    const { store, recorded, notify, signal } = this.#options;
    const { name, version, filename, url, hashes } = file;
    const firstHash = await recorded.read(filename);

    const knownHash = firstHash ?? hashes.sha256 ?? "";
    const cached = await store.read(knownHash);
    if (cached) return { name, version, ...inspectWheel(filename, cached), hash: knownHash };

    notify({ level: "progress", message: `Fetching ${filename}.` });
    const { bytes } = await download(url, { baseUrl, signal });

    const algorithm = HASH_ALGORITHMS.find((each) => hashes[each]);
    if (algorithm && createHash(algorithm).update(bytes).digest("hex") !== hashes[algorithm]!.toLowerCase()) {
      throw new PackageError(
        `${filename} from ${url.origin} does not have the hash that is published for it, so it was not used. ` +
          "Run again, and if that does not help, use another source or version.",
      );
    }
    if (firstHash !== undefined && sha256(bytes) !== firstHash) {
      throw new PackageError(
        `${filename} from ${url.origin} does not have the hash that it had on first use, so it was not used. ` +
          `If you trust the new file, delete ${recorded.pathOf(filename)}.`,
      );
    }

    const wheel = { name, version, ...inspectWheel(filename, bytes), hash: await store.add(bytes) };
    if (!algorithm && firstHash === undefined) {
      await recorded.record(filename, wheel.hash);
      const message = `The index gives no hash for ${filename}. Its hash is now recorded, and checked from here on.`;
      notify({ level: "warning", message });
    }
    return wheel;
  }
}

export function allows(specifier: string, version: string): boolean {
  return !specifier || satisfies(version, specifier, { prereleases: true });
}

/** One wheel for each version. As with pip, pre-releases and yanked files are used only when asked for. */
function bestFirst(releases: Release[], specifier: string): Release[] {
  const isPinned = /==[^,*]+(,|$)/.test(specifier);
  const offered = releases.filter(({ isYanked }) => isPinned || !isYanked).sort((a, b) => a.rank - b.rank);

  const versions = filter(Array.from(new Set(offered.map(({ version }) => version))), specifier).sort(rcompare);
  return versions.map((version) => offered.find((release) => release.version === version)!);
}

/** Pyodide's list adds shared libraries that the metadata lacks, and omits dependencies that are not needed here. */
function requirementsOfBuild(declared: string[], depends: string[]): string[] {
  const needed = new Set(depends.map(normalizeName));
  const isKept = (line: string) => /;.*\bextra\b/.test(line) || needed.has(normalizeName(line.split(/[^\w.-]/)[0]!));
  return [...declared.filter(isKept), ...depends];
}

/** Some old releases have invalid specifiers. Like pip, we accept those releases. */
function supportsPython({ python }: { python: string }, target: Target): boolean {
  return !validRange(python) || allows(python, target.python);
}

function compatibilityHint({ python, platform }: Target): string {
  return `Wheels must be for Python ${python}, and be pure (py3-none-any) or built for ${platform}.`;
}

function explainIndexFailure(name: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof PackageError) throw error;

    const cause = error instanceof DownloadError ? error.message : `its answer is not usable: ${messageOf(error)}`;
    throw new PackageError(`The index did not give ${name}: ${cause}. ${INDEX_HINT}`);
  };
}
