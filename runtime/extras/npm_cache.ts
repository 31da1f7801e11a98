/** Looks in Deno's cache of npm packages, without a child process or the registry. */

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import manifest from "../../deno.json" with { type: "json" };
import { unlessThrown } from "../lib/errors.ts";
import { packageFile } from "../process/deno_command.ts";
import type { PackageGroup } from "./catalog.ts";

const IMPORTS: Readonly<Record<string, string>> = manifest.imports;

/**
 * The registry's folder in the cache. A project with `node_modules` has none, and its own Deno fills that folder.
 *
 * Once Deno has resolved a file that is not fetched yet, the process can never import it. So this names a file that
 * nothing imports.
 */
const ROOT = /^(.*)\/zod\/\d[^/]*\//.exec(packageFile("zod/package.json"))?.[1];

/** The group's packages, each as `npm:name@version`. */
export function specifiersOf({ packages }: PackageGroup): string[] {
  return [...new Set(packages.map((path) => IMPORTS[/^(@[^/]+\/)?[^/]+/.exec(path)![0]]!))];
}

export function isCached(group: PackageGroup): boolean {
  if (!ROOT) return true;

  // The marker is read last, because another process writes it before any of the folders.
  const folders = specifiersOf(group).map((specifier) => specifier.replace(/^npm:(.+)@/, "$1/"));
  return folders.every((folder) => existsSync(join(ROOT, folder))) && !existsSync(markerOf(ROOT, group));
}

/** Maps each of the group's packages whose registry metadata is not cached to the file that will hold it. */
export function missingMetadata(group: PackageGroup): Record<string, string> {
  if (!ROOT) return {};

  const fileOf = (specifier: string) => join(ROOT, specifier.replace(/^npm:(.+)@.*/, "$1"), "registry.json");
  const entries = specifiersOf(group).map((specifier) => [specifier, fileOf(specifier)] as const);
  return Object.fromEntries(entries.filter(([, file]) => existsSync(dirname(file)) && !existsSync(file)));
}

/**
 * Marks the group as incomplete until `fetch` has succeeded. A fetch that fails or is killed can leave a package in the
 * cache without its dependencies.
 */
export async function whileIncomplete(group: PackageGroup, fetch: () => Promise<void>): Promise<void> {
  if (!ROOT) return await fetch();

  const marker = markerOf(ROOT, group);
  // If the cache cannot be written, the fetch reports that. A complete group stays usable if this fetch fails.
  if (!isCached(group)) unlessThrown(() => Deno.writeTextFileSync(marker, ""));
  await fetch();
  unlessThrown(() => Deno.removeSync(marker));
}

function markerOf(root: string, { feature }: PackageGroup): string {
  return join(root, `.talaria-fetching-${feature.replace(/\W+/g, "-")}`);
}
