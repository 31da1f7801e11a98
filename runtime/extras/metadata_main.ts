/**
 * A program that makes Deno save the registry's metadata of packages. Deno starts to download that whenever a package
 * is imported, but does not wait for it, so each short-lived process would otherwise contact the registry again.
 *
 * Its argument is a JSON object that maps each package's specifier to the file that Deno saves the metadata in.
 */

import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Deno does not say when such a download has failed. */
const deadline = Date.now() + 30_000;
const files: Record<string, string> = JSON.parse(Deno.args[0]!);

// Importing a file that does not exist starts the download, and runs none of the package's code.
for (const specifier of Object.keys(files)) await import(`${specifier}/no-such-file.js`).catch(() => {});

while (!Object.values(files).every(existsSync) && Date.now() < deadline) await sleep(20);
