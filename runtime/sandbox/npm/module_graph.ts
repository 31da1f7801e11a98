import { isBuiltin } from "node:module";
import { posix } from "node:path";
import pLimit from "p-limit";
import { untilAborted } from "../../lib/async.ts";
import { MIB } from "../../lib/limits.ts";
import type { Converted, Converter } from "./converter.ts";
import { PackageFiles } from "./package_files.ts";
import type { Registry } from "./registry.ts";
import { type BundleRequest, idOf, type Release } from "./bundle.ts";
import { isRegistryRequirement, MissingModuleError, type Requirements, splitSpecifier } from "./requirements.ts";
import { unpack } from "./unpack.ts";

const MAX_PACKAGES = 300;
const MAX_UNPACKED_BYTES = 512 * MIB;
const DOWNLOADS_AT_ONCE = 6;

/** What a specifier leads to. An `error` is thrown only if the import is reached, so a package can catch it. */
export type Target = { key: string; isDual: boolean } | { external: string } | { error: string } | { isEmpty: true };

export interface Module extends Converted {
  isDeclaredEsm: boolean;
  targets: Map<string, Target>;
}

export interface GraphOptions {
  registry: Registry;
  requirements: Requirements;
  converter: Converter;
  signal: AbortSignal;
}

/** The files that one import needs. A dependency is downloaded only if one of those files imports it. */
export class ModuleGraph {
  /** By key, such as `zod@4.0.0/index.cjs`. A string says why the file cannot be loaded. */
  readonly modules = new Map<string, Module | string>();
  readonly releases: Release[] = [];
  readonly #options: GraphOptions;
  readonly #chosen = new Map<string, Promise<Release>>();
  readonly #packages = new Map<string, Promise<PackageFiles>>();
  readonly #found = new Set<string>();
  readonly #unread: (() => Promise<void>)[] = [];
  readonly #limit = pLimit(DOWNLOADS_AT_ONCE);
  #unpackedBytes = 0;

  constructor(options: GraphOptions) {
    this.#options = options;
  }

  /** Adds all that the request needs, and returns what it leads to. */
  async add({ specifier, importer }: BundleRequest): Promise<Target> {
    const { registry, requirements } = this.#options;
    let entry: Target | undefined;

    if (importer) entry = await this.#resolve(await this.#open(importer), ".", specifier);
    else {
      const { name, path } = splitSpecifier(specifier);
      entry = this.#exported(await this.#open(await registry.release(name, requirements.rangeOf(name))), path);
    }

    while (this.#unread.length > 0) await allDone(this.#unread.splice(0).map((read) => read()));
    return entry ?? { external: specifier };
  }

  /** Returns nothing for a package that is no dependency. The script's own rules decide on that, if it is reached. */
  async #resolve(from: PackageFiles, folder: string, given: string): Promise<Target | undefined> {
    const isPath = (specifier: string) => /^(\.\.?(\/|$)|\/)/.test(specifier);
    if (given.startsWith("/")) throw new MissingModuleError(`${idOf(from.release)} cannot load a file outside itself.`);
    if (isPath(given)) return this.#include(from, from.file(posix.join(folder, given)));

    const specifier = from.mapped(given);
    if (specifier === false) return { isEmpty: true };
    if (isPath(specifier)) return this.#include(from, from.file(specifier));
    if (isBuiltin(specifier) || specifier.startsWith("node:")) return { external: specifier };

    const { name, path } = splitSpecifier(specifier);
    if (name === from.release.name) return this.#exported(from, path);
    if (!Object.hasOwn(from.release.dependencies, name)) return undefined;

    return this.#exported(await this.#open(await this.#dependency(from.release, name)), path);
  }

  #dependency(dependent: Release, name: string): Promise<Release> {
    const { registry, requirements } = this.#options;
    const range = dependent.dependencies[name] || "*";

    if (!isRegistryRequirement(name, range)) {
      throw new MissingModuleError(
        `${idOf(dependent)} takes ${name} from a URL, git, a path or an alias, and none of those is installed. ` +
          "Use another version or package.",
      );
    }
    const choose = () => registry.releaseOfDependency(name, range, requirements.rangeOf(name));
    return this.#chosen.getOrInsertComputed(`${name}@${range}`, () => this.#limit(choose));
  }

  #open(release: Release): Promise<PackageFiles> {
    return this.#packages.getOrInsertComputed(idOf(release), (id) =>
      this.#limit(async () => {
        this.#checkSize();
        this.releases.push(release);

        const files = await unpack(await this.#options.registry.tarball(release), id);
        for (const { length } of files.values()) this.#unpackedBytes += length;
        return new PackageFiles(release, files);
      }));
  }

  #checkSize(): void {
    if (this.releases.length < MAX_PACKAGES && this.#unpackedBytes < MAX_UNPACKED_BYTES) return;
    throw new Error(`It needs over ${MAX_PACKAGES} packages or ${MAX_UNPACKED_BYTES / MIB} MB. Use a smaller package.`);
  }

  #exported(files: PackageFiles, subpath: string): Target {
    const { path, isDual } = files.exported(subpath);
    return this.#include(files, path, isDual);
  }

  #include(files: PackageFiles, path: string, isDual = false): Target {
    if (files.isLeftOut(path)) return { isEmpty: true };

    const key = `${idOf(files.release)}/${path}`;
    if (!this.#found.has(key)) this.#unread.push(() => this.#read(files, path, key));
    this.#found.add(key);
    return { key, isDual };
  }

  async #read(files: PackageFiles, path: string, key: string): Promise<void> {
    const { converter, signal } = this.#options;
    const isDeclaredEsm = files.isDeclaredEsm(path);

    const converted = await untilAborted(converter.convert(key, files.text(path), isDeclaredEsm), signal).catch(defer);
    if ("error" in converted) return void this.modules.set(key, converted.error);

    const targets = new Map<string, Target>();
    await allDone(converted.specifiers.map(async (specifier) => {
      const target = await this.#resolve(files, posix.dirname(path), specifier).catch(defer);
      if (target) targets.set(specifier, target);
    }));
    this.modules.set(key, { ...converted, isDeclaredEsm, targets });
  }
}

/** Any other failure could be temporary, and so must not end up in a cached bundle. */
function defer(error: unknown): { error: string } {
  if (error instanceof MissingModuleError) return { error: error.message };
  throw error;
}

/** Unlike `Promise.all`, it leaves nothing running when it rejects. */
async function allDone(work: Promise<void>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}
