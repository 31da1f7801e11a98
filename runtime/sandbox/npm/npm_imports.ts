import { isBuiltin } from "node:module";
import { join, posix } from "node:path";
import { z } from "zod";
import type { Environment } from "../../lib/environment.ts";
import { messageOf, unlessThrown } from "../../lib/errors.ts";
import type { Notify } from "../../lib/notice.ts";
import type { SandboxConfig } from "../config.ts";
import { BROWSER_BUILDS } from "../guest/javascript/prelude/modules/loader/browser_builds.ts";
import { fingerprintOf } from "../guest_cache.ts";
import { type Bundler, type BundleRequest, DYNAMIC_REQUIRE, idOf, LINKER, type Release } from "./bundle.ts";
import { NpmCache } from "./cache.ts";
import { Requirements, splitSpecifier } from "./requirements.ts";

/** A run's clock is paused while it installs, so installing needs limits of its own. */
const MAX_INSTALLS = 200;
const INSTALL_MINUTES = 10;
const PROGRESS_INTERVAL_MS = 10_000;
const NEWLINE = 10;

const LINKER_PATH = join(import.meta.dirname!, "guest", "linker.cjs");

/** With `asksForVersion`, the answer is only whether `packages` gives a version for this name. */
const guestRequest = z.object({ specifier: z.string().max(2000), asksForVersion: z.boolean().optional() });
const dynamicRequire = z.tuple([z.string(), z.string(), z.string()]);

export interface NpmOptions {
  config: SandboxConfig;
  cacheDir: string;
  /** The host's variables, which lead to the user's npm configuration. */
  env(): Environment;
  loadBundler(notify: Notify, signal: AbortSignal): Promise<Bundler>;
  notify: Notify;
}

/** What lasts as long as the interpreter, which in a session is longer than a run. */
export interface NpmState {
  /** The entries of `packages` so far. */
  entries: string[];
  /** The versions of the packages that scripts have imported, by name. */
  imported: Map<string, string>;
  /** The packages of which the interpreter has files, by id. */
  releases: Map<string, Release>;
}

let codeFingerprint: Promise<string> | undefined;

/** Answers one run's imports of npm packages, from the cache or by installing them. */
export class NpmImports {
  readonly #options: NpmOptions;
  readonly #state: NpmState;
  readonly #requirements: Requirements;
  readonly #signal: AbortSignal;
  readonly #replies = new Map<string, Promise<Uint8Array>>();
  #installs = 0;

  constructor(options: NpmOptions, state: NpmState, signal: AbortSignal) {
    this.#options = options;
    this.#state = state;
    this.#requirements = new Requirements(state.entries, options.config.auto_install);
    this.#signal = signal;
  }

  /** A `PackageReader`. The request is untrusted. */
  async read(json: string): Promise<Uint8Array> {
    const { specifier, asksForVersion } = unlessThrown(() => guestRequest.parse(JSON.parse(json))) ?? {};
    if (specifier === undefined) throw new Error("That is not the name of an npm package.");
    if (asksForVersion) return new TextEncoder().encode(String(this.#requirements.hasVersion(specifier)));

    const request = this.#dynamicRequest(specifier) ?? { specifier: specifier.replace(/^npm:(?=[^:]*$)/, "") };
    try {
      return await this.#reply(request);
    } catch (cause) {
      const from = request.importer ? ` from ${idOf(request.importer)}` : "";
      throw new Error(`Cannot import "${request.specifier}"${from}. ${messageOf(cause)}`, { cause });
    }
  }

  /** The linker asks for what a package requires by a computed name, or has not declared as a dependency. */
  #dynamicRequest(encoded: string): BundleRequest | undefined {
    if (!encoded.startsWith(DYNAMIC_REQUIRE)) return undefined;

    const json = () => JSON.parse(decodeURIComponent(encoded.slice(DYNAMIC_REQUIRE.length)));
    const [id = "", folder = "", given = ""] = unlessThrown(() => dynamicRequire.parse(json())) ?? [];
    const importer = this.#state.releases.get(id);
    return importer && { importer, specifier: given.startsWith(".") ? `./${posix.join(folder, given)}` : given };
  }

  #reply({ specifier, importer }: BundleRequest): Promise<Uint8Array> | Uint8Array {
    if (specifier === LINKER) return replyOf(LINKER, Deno.readTextFileSync(LINKER_PATH));
    if (isBuiltin(specifier)) return replyOf(specifier, `module.exports = require(${JSON.stringify(specifier)});`);
    if (importer && /^[.#/]/.test(specifier)) return this.#bundle({ specifier, importer });

    const { name } = splitSpecifier(specifier);
    if (importer && (name === importer.name || Object.hasOwn(importer.dependencies, name))) {
      return this.#bundle({ specifier, importer });
    }

    this.#requirements.check(name);
    return this.#bundle({ specifier });
  }

  /** A file of `bundles` is the JSON of its releases on one line, and then the reply. */
  #bundle(request: BundleRequest): Promise<Uint8Array> {
    const { specifier, importer } = request;
    const { config: { javascript: { registry_url: registryUrl } }, cacheDir } = this.#options;

    return this.#replies.getOrInsertComputed(JSON.stringify([specifier, importer && idOf(importer)]), async (name) => {
      const cache = new NpmCache(cacheDir);
      const cacheKey = registryUrl?.replace(/(?<=\/\/)[^/]*@|\/$/g, "") ?? "";
      const key = [await (codeFingerprint ??= fingerprintOfCode()), cacheKey, name, ...this.#requirements.versioned];

      const file = await cache.get("bundles", key, this.#signal, () => this.#install(request, cache, cacheKey));
      const end = file.indexOf(NEWLINE);
      const releases: Release[] = JSON.parse(new TextDecoder().decode(file.subarray(0, end)));

      for (const release of releases) this.#state.releases.set(idOf(release), release);
      if (!importer) this.#state.imported.set(releases[0]!.name, releases[0]!.version);
      return file.subarray(end + 1);
    });
  }

  async #install(request: BundleRequest, cache: NpmCache, cacheKey: string): Promise<Uint8Array<ArrayBuffer>> {
    if (++this.#installs > MAX_INSTALLS) throw new Error(`One run can install ${MAX_INSTALLS} modules. Run it again.`);

    const { config: { javascript: { registry_url: registryUrl } }, env, loadBundler, notify } = this.#options;
    const bundle = await loadBundler(notify, this.#signal);
    const name = request.importer?.name ?? splitSpecifier(request.specifier).name;
    const began = Date.now();
    const tooLong = new AbortController();

    notify({ level: "progress", message: `Installing the npm package ${name}. This happens once.` });
    const timer = setInterval(() => {
      const seconds = Math.round((Date.now() - began) / 1000);
      if (seconds < INSTALL_MINUTES * 60) {
        notify({ level: "progress", message: `Still installing ${name}, after ${seconds} s.` });
      } else {
        const message = `Installing it took over ${INSTALL_MINUTES} minutes. Try again, or do without it.`;
        tooLong.abort(new Error(message));
      }
    }, PROGRESS_INTERVAL_MS);

    try {
      const signal = AbortSignal.any([this.#signal, tooLong.signal]);
      const options = { cache, cacheKey, env: env(), registryUrl, requirements: this.#requirements, signal };
      const { reply, releases } = await bundle(request, options);
      return new TextEncoder().encode(`${JSON.stringify(releases)}\n${reply}`);
    } finally {
      clearInterval(timer);
    }
  }
}

function replyOf(id: string, source: string): Uint8Array {
  return new TextEncoder().encode(JSON.stringify({ id, source, isEsm: false }));
}

/** Another version of Talaria may make different bundles. It makes them from the same versions and tarballs. */
function fingerprintOfCode(): Promise<string> {
  const folder = import.meta.dirname!;
  const names = Array.from(Deno.readDirSync(folder), ({ name }) => name).filter((name) => name.endsWith(".ts")).sort();
  return fingerprintOf([...names.map((name) => Deno.readTextFileSync(join(folder, name))), ...BROWSER_BUILDS]);
}
