// @ts-types="@types/semver"
import semver from "semver";
import { z } from "zod";
import { unlessThrown } from "../../lib/errors.ts";
import { MIB } from "../../lib/limits.ts";
import { download, DownloadError } from "../packages/download.ts";
import type { NpmSettings } from "./npm_settings.ts";
import type { BundleOptions, Release } from "./bundle.ts";

const MAX_DOWNLOAD_BYTES = 128 * MIB;
const METADATA_TYPES = "application/vnd.npm.install-v1+json, application/json;q=0.8";
const HASHES = { sha512: "SHA-512", sha384: "SHA-384", sha256: "SHA-256", sha1: "SHA-1" };

const ranges = z.record(z.string(), z.string()).catch({});

const packageMetadata = z.object({
  "dist-tags": ranges,
  // Only the chosen version is checked, because old ones can have any shape.
  versions: z.record(z.string(), z.unknown()).default({}),
});

const versionMetadata = z.object({
  dist: z.object({
    tarball: z.url(),
    integrity: z.string().nullish(),
    shasum: z.hex().length(40).nullish().catch(null),
  }),
  dependencies: ranges,
  optionalDependencies: ranges,
  peerDependencies: ranges,
  peerDependenciesMeta: z.record(z.string(), z.object({ optional: z.boolean().optional() })).catch({}),
});

type PackageMetadata = z.output<typeof packageMetadata>;

class NoVersionError extends Error {}

type RegistryOptions = Pick<BundleOptions, "cache" | "cacheKey" | "signal"> & { settings: NpmSettings };

/** The npm registry, behind the cache. The version that a range gets the first time is the one that it always gets. */
export class Registry {
  readonly #options: RegistryOptions;
  readonly #metadata = new Map<string, Promise<PackageMetadata>>();

  constructor(options: RegistryOptions) {
    this.#options = options;
  }

  async release(name: string, range: string): Promise<Release> {
    const { cache, cacheKey, signal } = this.#options;
    const choose = async () => new TextEncoder().encode(JSON.stringify(await this.#choose(name, range)));
    return JSON.parse(new TextDecoder().decode(await cache.get("versions", [cacheKey, name, range], signal, choose)));
  }

  /** A dependency gets the release that `preferred` gives, if it can, so that it is the script's own instance too. */
  async releaseOfDependency(name: string, range: string, preferred: string): Promise<Release> {
    if (semver.validRange(range) && unlessThrown(() => semver.intersects(range, preferred)) !== false) {
      try {
        const release = await this.release(name, preferred);
        if (semver.satisfies(release.version, range)) return release;
      } catch (error) {
        if (!(error instanceof NoVersionError)) throw error;
      }
    }
    return await this.release(name, range);
  }

  tarball({ name, version, tarball, hash, digests }: Release): Promise<Uint8Array> {
    const { cache, signal } = this.#options;

    return cache.get("tarballs", [hash, ...digests], signal, async () => {
      const bytes = await this.#download(name, tarball);
      if (digests.includes(new Uint8Array(await crypto.subtle.digest(hash, bytes)).toBase64())) return bytes;
      throw new Error(`The download of ${name} ${version} does not match the registry's hash. Try again later.`);
    });
  }

  async #choose(name: string, range: string): Promise<Release> {
    const { "dist-tags": tags, versions } = await this.#metadata.getOrInsertComputed(name, () => this.#read(name));
    const all = Object.keys(versions).filter((version) => /^[\w.+-]+$/.test(version) && semver.valid(version));

    const isLatestFit = range === "*" || semver.satisfies(tags.latest ?? "", range);
    const tagged = tags[isLatestFit ? "latest" : range];
    const version = all.find((version) => version === tagged) ?? semver.maxSatisfying(all, range);
    if (!version) {
      const newest = semver.maxSatisfying(all, "*");
      const hint = newest ? `The newest is ${newest}. Ask for another version in packages.` : "Use another package.";
      throw new NoVersionError(`No version of ${name} matches "${range}". ${hint}`);
    }

    const { data } = versionMetadata.safeParse(versions[version]);
    const integrity = data && integrityOf(data.dist);
    if (!integrity) throw new Error(`The registry lists no download with a hash for ${name} ${version}.`);

    const { dependencies, optionalDependencies, peerDependencies, peerDependenciesMeta } = data;
    const required = [
      ...Object.entries(peerDependencies).filter(([peer]) => !peerDependenciesMeta[peer]?.optional),
      ...Object.entries(dependencies).filter(([dependency]) => !Object.hasOwn(optionalDependencies, dependency)),
    ];
    return { name, version, tarball: data.dist.tarball, ...integrity, dependencies: Object.fromEntries(required) };
  }

  async #read(name: string): Promise<PackageMetadata> {
    const bytes = await this.#download(name, name.replace("/", "%2f"), METADATA_TYPES);
    const metadata = unlessThrown(() => packageMetadata.parse(JSON.parse(new TextDecoder().decode(bytes))));

    if (metadata) return metadata;
    throw new Error(`The answer for ${name} is not that of an npm registry. Check sandbox.javascript.registry_url.`);
  }

  async #download(name: string, address: string, accept?: string): Promise<Uint8Array<ArrayBuffer>> {
    const { settings, signal } = this.#options;
    const baseUrl = await settings.registryOf(name, signal);
    const url = new URL(address, baseUrl);
    const authorization = url.origin === baseUrl.origin
      ? settings.authorizationFor(baseUrl)
      : url.protocol === "https:"
      ? settings.authorizationFor(url)
      : undefined;

    try {
      return (await download(url, { signal, accept, baseUrl, authorization, maxBytes: MAX_DOWNLOAD_BYTES })).bytes;
    } catch (cause) {
      if (!(cause instanceof DownloadError)) throw cause;
      if (accept && cause.status === 404) {
        throw new Error(`The npm registry has no package named ${name}. Check the name, or use another package.`);
      }
      throw new Error(`${cause.message}. Try again, or do without the package.`, { cause });
    }
  }
}

/** The digests of the strongest hash that the registry gives. Packages from before 2017 have only SHA-1. */
function integrityOf(dist: z.output<typeof versionMetadata>["dist"]): Pick<Release, "hash" | "digests"> | undefined {
  const listed = dist.integrity || (dist.shasum ? `sha1-${Uint8Array.fromHex(dist.shasum).toBase64()}` : "");

  for (const [prefix, hash] of Object.entries(HASHES)) {
    const digests = Array.from(listed.matchAll(new RegExp(`\\b${prefix}-([\\w+/=]+)`, "g")), ([, digest]) => digest!);
    if (digests.length > 0) return { hash, digests };
  }
}
