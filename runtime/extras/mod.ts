/** Fetches npm packages when they are first needed. Deno's cache belongs to the process, so runtimes share a fetch. */

import { untilAborted } from "../lib/async.ts";
import { messageOf, ToolError } from "../lib/errors.ts";
import { MAX_TIMER_MS } from "../lib/limits.ts";
import type { Notify } from "../lib/notice.ts";
import { packagesToFetch, SANDBOX_PACKAGES } from "../sandbox/launch.ts";
import type { Bundler } from "../sandbox/npm/bundle.ts";
import { BASE, type Extra, EXTRAS, type PackageGroup } from "./catalog.ts";
import { download, downloadMetadata } from "./download.ts";
import { isCached, missingMetadata, specifiersOf, whileIncomplete } from "./npm_cache.ts";

const PROGRESS_INTERVAL_MS = 10_000;

/** The fetches that are running or have succeeded. */
const fetches = new Map<PackageGroup, Promise<void>>();

/** Resolves once the extra's packages can be imported. Aborting `signal` ends the wait, but not the download. */
export async function fetchExtra(name: Extra, notify?: Notify, signal?: AbortSignal): Promise<void> {
  const fetching = fetchOnce(EXTRAS[name], `talaria install-extras ${name}`, notify);
  await waitFor(signal ? untilAborted(fetching, signal) : fetching);
}

/** Loads the code that installs a script's npm packages. It is here because the kernel cannot import the extras. */
export async function loadNpmBundler(notify: Notify, signal: AbortSignal): Promise<Bundler> {
  await fetchExtra("npm", notify, signal);
  return (await import("../sandbox/npm/bundler.ts")).bundle;
}

/** Resolves once scripts can run. */
export async function fetchBase(notify: Notify): Promise<void> {
  await waitFor(fetchOnce(BASE, "talaria install-extras", notify));

  // Deno can locate only the packages in the program's lock file. Importing them adds them to that of another project.
  const isUnknown = (specifier: string) => import.meta.resolve(specifier).startsWith("npm:");
  if (SANDBOX_PACKAGES.some(isUnknown)) await Promise.all(packagesToFetch());
}

/** Has Deno check all of the group's dependencies, and fetch those that are missing. `command` repeats that. */
export function fetchGroup(group: PackageGroup, command: string, notify?: Notify): Promise<void> {
  return waitFor(fetchInBackground(group, command, notify));
}

/** A download keeps the process alive only while someone waits for it, so a closed runtime lets its program end. */
async function waitFor(fetching: Promise<void>): Promise<void> {
  const keepAlive = setInterval(() => {}, MAX_TIMER_MS);
  await fetching.finally(() => clearInterval(keepAlive));
}

async function fetchInBackground(group: PackageGroup, command: string, notify?: Notify): Promise<void> {
  const report = (message: string) => notify?.({ level: "progress", message });
  const began = Date.now();
  let count = 0;

  const packages = () => `${count} package${count === 1 ? "" : "s"}`;
  const seconds = () => Math.ceil((Date.now() - began) / 1000);
  const timer = setInterval(() => report(`Still fetching ${packages()}, after ${seconds()} s.`), PROGRESS_INTERVAL_MS);
  Deno.unrefTimer(timer);

  try {
    await whileIncomplete(group, () =>
      download(specifiersOf(group), (started) => {
        if (count === 0) report(`Fetching the packages for ${group.feature}. This happens once.`);
        count = started;
      }));
    if (count > 0) await downloadMetadata(missingMetadata(group));
  } catch (cause) {
    const message = `The packages for ${group.feature} could not be fetched: ${messageOf(cause)}. ` +
      "Check the network, the npm registry's settings and that Deno's cache can be written, then try again. " +
      `To work offline, run \`${command}\` beforehand.`;
    throw new ToolError("unavailable", message, { cause });
  } finally {
    clearInterval(timer);
  }

  if (count > 0) report(`Fetched ${packages()} in ${seconds()} s.`);
}

function fetchOnce(group: PackageGroup, command: string, notify?: Notify): Promise<void> {
  return fetches.getOrInsertComputed(group, async () => {
    if (isCached(group)) return;

    await fetchInBackground(group, command, notify).catch((error) => {
      fetches.delete(group);
      throw error;
    });
  });
}
