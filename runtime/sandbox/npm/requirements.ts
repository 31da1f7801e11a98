/** The names that a script imports and the entries of its `packages`, and which of those imports are allowed. */

import { isWellKnownNpmPackage, npmPackageName, testedRange } from "./well_known.ts";

const NAME = /^(@[a-z\d][\w.~-]*\/)?[a-z\d][\w.~-]*$/i;
const MAX_NAME_CHARS = 214;

/** A version, a range or a tag. Every other source that npm knows has a colon or a slash, or is a file's name. */
const RANGE = /^(?!\.|.*\.(tgz|tar|tar\.gz)$)[\w.+*^~<>=| -]*$/i;

/** An import that can never succeed as it is written, unlike one that failed because of the network. */
export class MissingModuleError extends Error {}

export function isRegistryRequirement(name: string, range: string): boolean {
  return NAME.test(name) && name.length <= MAX_NAME_CHARS && RANGE.test(range);
}

/** Splits a bare specifier such as `csv-parse/sync`. The path is empty for a package's main module. */
export function splitSpecifier(specifier: string): { name: string; path: string } {
  const parts = specifier.replace(/\/$/, "").split("/");
  const name = parts.splice(0, specifier.startsWith("@") ? 2 : 1).join("/");

  if (!isRegistryRequirement(name, "") || parts.some((part) => /^\.{0,2}$/.test(part))) {
    throw new MissingModuleError(
      'Give the name of an npm package, such as "csv-parse/sync". A version goes in packages.',
    );
  }
  return { name, path: parts.join("/") };
}

/** The entries of `packages`. Of two for one name, the later counts, unless it leaves the version open. */
export class Requirements {
  readonly #ranges = new Map<string, string>();
  readonly #invalid: string[] = [];
  readonly #autoInstalls: boolean;

  constructor(entries: Iterable<string>, autoInstalls: boolean) {
    this.#autoInstalls = autoInstalls;

    for (const entry of entries) {
      const name = npmPackageName(entry);
      const range = entry.slice(name.length + 1).trim();

      if (isRegistryRequirement(name, range)) this.#ranges.set(name, range || this.#ranges.get(name) || "");
      else this.#invalid.push(entry);
    }
  }

  /** The entries that ask for particular versions, in a fixed order. */
  get versioned(): string[] {
    return Array.from(this.#ranges).flatMap(([name, range]) => range ? [`${name}@${range}`] : []).sort();
  }

  hasVersion(name: string): boolean {
    return Boolean(this.#ranges.get(name));
  }

  /** The versions that the script would get, if it imported this package. */
  rangeOf(name: string): string {
    return this.#ranges.get(name) || testedRange(name) || "*";
  }

  /** Throws unless the script may import this package. */
  check(name: string): void {
    if (this.#ranges.has(name)) return;

    const isWellKnown = isWellKnownNpmPackage(name);
    const invalid = this.#invalid.find((entry) => npmPackageName(entry) === name) ??
      (isWellKnown ? undefined : this.#invalid[0]);
    if (invalid !== undefined) {
      throw new MissingModuleError(
        `The entry "${invalid}" of packages cannot be installed: URLs, git, paths and aliases are not accepted. ` +
          `Give a name from the npm registry, as in "${name}" or "${name}@^2".`,
      );
    }
    if (isWellKnown && this.#autoInstalls) return;

    const reason = isWellKnown ? "Packages are not installed on import here" : "It is not a well-known npm package";
    throw new MissingModuleError(`${reason}. If the name is right, run the script again with packages: ["${name}"].`);
  }
}
