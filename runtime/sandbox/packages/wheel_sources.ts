import { createHash } from "node:crypto";
import { filter, rcompare, satisfies, valid, validRange } from "@renovatebot/pep440";
import { messageOf } from "../../lib/errors.ts";
import { sha256 } from "../../lib/hash.ts";
import type { Notify } from "../../lib/notice.ts";
import type { FindProgram } from "../../process/find_program.ts";
import { download, DownloadError, folderUrl } from "./download.ts";
import { normalizeName } from "./names.ts";
import { NoWheelError, PackageError } from "./package_error.ts";
import { indexOfPip, PAGE_TYPES, readProjectPage } from "./package_index.ts";
import type { RecordedHashes } from "./recorded_hashes.ts";
import { requesterOf, type Requirement } from "./requirement.ts";
import type { Target } from "./target.ts";
import { inspectWheel, type Metadata, readWheelName, type WheelName } from "./wheel_file.ts";
import type { ListedFile, StoredWheel, WheelStore } from "./wheel_store.ts";

const HASH_ALGORITHMS = ["sha256", "sha512", "sha384", "sha224", "sha1", "md5"];
const INDEX_HINT = "Check the network and sandbox.python.index_url.";

/** The index can take the distribution's place, so the distribution is not waited for long. */
const DISTRIBUTION_CONNECT_MS = 3000;

/** Pyodide's builds of these send requests through a browser. */
const NOT_FROM_DISTRIBUTION = ["httpx", "aiohttp"];

export type Wheel = Metadata & StoredWheel;

/** Where wheels come from. What is found out about these is written here, and so lasts as long as the runtime. */
export interface Origins {
  /** The default is pip's index. */
  indexUrl?: string;
  distributionUrl: string | false;
}

export interface SourceOptions {
  origins: Origins;
  target: Target;
  store: WheelStore;
  /** The key of a project's releases in the store. */
  keyOf(name: string): string;
  recorded: RecordedHashes;
  findProgram: FindProgram;
  notify: Notify;
  signal: AbortSignal;
}

type Release = ListedFile & WheelName;

/** Finds wheels: first among the configured files, then in Pyodide's distribution, then in the index. */
export class WheelSources {
  readonly #options: SourceOptions;
  readonly #local = new Map<string, Wheel>();
  readonly #releases = new Map<string, Release[] | undefined>();
  #mayRecall = true;
  #hasRecalled = false;

  constructor(options: SourceOptions) {
    this.#options = options;
  }

  /** From now on, asks the index rather than the store for releases. Returns whether that could change anything. */
  refresh(): boolean {
    this.#mayRecall = false;
    this.#releases.clear();
    return this.#hasRecalled;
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
    const { target, origins } = this.#options;

    const local = this.#local.get(name);
    if (local && allows(specifier, local.version)) yield local;
    if (local) return;

    const build = await this.#fromDistribution(name, specifier);
    if (build) yield build;

    // Such a wheel may be years old, or a placeholder. It is used only if the newest version is ruled out anyway.
    const releases = (await this.#releasesOf(name))
      ?.filter(({ supersededBy }) => !supersededBy || !allows(specifier, supersededBy));
    const asked = requirement.parent ? `, and ${requesterOf(requirement)} asks for it` : "";

    if (!releases?.length && !(origins.distributionUrl && Object.hasOwn(target.builds, name))) {
      if (!releases) throw new PackageError(`The index has no package named ${name}${asked}. Check the name.`);
      throw new NoWheelError(`The index has no wheel of ${name} that runs here${asked}. ${compatibilityHint(target)}`);
    }

    for (const release of bestFirst(releases ?? [], specifier)) {
      const wheel = await this.#fetch(release, await this.#index()).catch(explainIndexFailure(name));
      if (supportsPython(wheel, target)) yield wheel;
    }
  }

  async #index(): Promise<URL> {
    const { origins, findProgram, signal } = this.#options;
    return folderUrl(origins.indexUrl ??= await indexOfPip(findProgram("python3"), signal));
  }

  async #fromDistribution(name: string, specifier: string): Promise<Wheel | undefined> {
    const { target: { builds }, origins, notify } = this.#options;
    if (!origins.distributionUrl || !Object.hasOwn(builds, name) || NOT_FROM_DISTRIBUTION.includes(name)) return;

    const { version, file_name: filename, sha256: hash, depends } = builds[name]!;
    if (!allows(specifier, version)) return undefined;

    try {
      const baseUrl = folderUrl(origins.distributionUrl);
      const file = { name, version, filename, url: new URL(filename, baseUrl).href, hashes: { sha256: hash } };
      const wheel = await this.#fetch(file, baseUrl, DISTRIBUTION_CONNECT_MS);
      return { ...wheel, requires: requirementsOfBuild(wheel.requires, depends) };
    } catch (error) {
      if (!(error instanceof DownloadError)) throw error;

      notify({ level: "progress", message: `Using the index in place of Pyodide's distribution. ${error.message}.` });
      origins.distributionUrl = false;
      return undefined;
    }
  }

  /** Returns `undefined` if the index has no such project. */
  async #releasesOf(name: string): Promise<Release[] | undefined> {
    const { target, store, keyOf } = this.#options;
    if (this.#releases.has(name)) return this.#releases.get(name);

    const recalled = this.#mayRecall ? await store.load("releases", keyOf(name)) : undefined;
    this.#hasRecalled ||= recalled !== undefined;

    const files = (recalled ?? await this.#listFiles(name))?.filter((file) => supportsPython(file, target));
    const supersededBy = files && !recalled ? newestIfCompiledOnly(files, target) : undefined;

    const releases = files?.flatMap((file) => {
      const named = readWheelName(file.filename, target);
      const isOutdated = supersededBy && file.filename.endsWith("-any.whl");
      return named?.name === name ? [{ ...file, ...named, ...isOutdated && { supersededBy } }] : [];
    });
    if (releases && !recalled) await store.save("releases", keyOf(name), releases);

    this.#releases.set(name, releases);
    return releases;
  }

  async #listFiles(name: string): Promise<ListedFile[] | undefined> {
    const baseUrl = await this.#index();

    return await download(new URL(`${name}/`, baseUrl), { baseUrl, signal: this.#options.signal, accept: PAGE_TYPES })
      .then(readProjectPage)
      .catch((error) => error.status === 404 ? undefined : explainIndexFailure(name)(error));
  }

  async #fetch(file: Omit<Release, "rank" | "python" | "isYanked">, baseUrl: URL, connectMs?: number): Promise<Wheel> {
    const { store, recorded, notify, signal } = this.#options;
    const { name, version, filename, hashes } = file;
    const url = new URL(file.url);
    const firstHash = await recorded.read(filename);

    const knownHash = firstHash ?? hashes.sha256 ?? "";
    const cached = await store.read(knownHash);
    if (cached) return { name, version, ...inspectWheel(filename, cached), hash: knownHash };

    notify({ level: "progress", message: `Fetching ${filename}.` });
    const { bytes } = await download(url, { baseUrl, signal, connectMs });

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

/** The newest final version, if it is compiled for Linux and has no wheel for the target. */
function newestIfCompiledOnly(files: ListedFile[], target: Target): string | undefined {
  const names = files.flatMap(({ filename, isYanked }) => filename.endsWith(".whl") && !isYanked ? filename : []);
  const byVersion = Map.groupBy(names, (name) => name.split("-")[1] ?? "");
  const [newest] = filter([...byVersion.keys()].filter((version) => valid(version)), "").sort(rcompare);
  const wheels = byVersion.get(newest ?? "") ?? [];

  const isCompiled = wheels.some((name) => name.includes("manylinux"));
  return isCompiled && !wheels.some((name) => readWheelName(name, target)) ? newest : undefined;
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
