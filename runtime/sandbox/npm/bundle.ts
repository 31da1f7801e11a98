/** What the cache of bundles and the bundler have in common. The bundler is loaded only when a bundle is missing. */

import type { Environment } from "../../lib/environment.ts";
import type { NpmCache } from "./cache.ts";
import type { Requirements } from "./requirements.ts";

/** One published version of a package, as the registry describes it. */
export interface Release {
  name: string;
  version: string;
  /** The URL of its files. */
  tarball: string;
  /** An algorithm of Web Crypto, and the base64 digests of which the tarball must have one. */
  hash: string;
  digests: string[];
  /** The ranges of the packages that it needs, peers included. Optional ones are left out. */
  dependencies: Record<string, string>;
}

export function idOf({ name, version }: Release): string {
  return `${name}@${version}`;
}

/** What a bundle is made for: `specifier` as a script imports it, or as a file at the root of `importer` does. */
export interface BundleRequest {
  specifier: string;
  importer?: Release;
}

export interface Bundle {
  /** The JSON that the guest gets. */
  reply: string;
  /** The packages that it was made from. The requested one comes first. */
  releases: Release[];
}

export interface BundleOptions {
  cache: NpmCache;
  /** Tells apart the cached files of different values of `registryUrl`. */
  cacheKey: string;
  env: Environment;
  registryUrl?: string;
  requirements: Requirements;
  signal: AbortSignal;
}

export type Bundler = (request: BundleRequest, options: BundleOptions) => Promise<Bundle>;

/** The specifiers that only bundles use. No package's name can start with an underscore. */
export const LINKER = "_talaria/linker";
export const DYNAMIC_REQUIRE = "_talaria/require/";
