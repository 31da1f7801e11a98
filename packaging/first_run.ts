/**
 * By default Deno fetches every package in the lock file, including those of the tests. The launcher makes it fetch
 * only what is imported. That misses the packages that only sandboxes read, and would need the registry again for each
 * new tool. So the first run fetches every package that the product can use.
 */

import { fileURLToPath } from "node:url";
import { packageFile } from "../runtime/process/deno_command.ts";
import { SANDBOX_PACKAGES } from "../runtime/sandbox/launch.ts";

/** The CLI, and the programs that it starts by path rather than by import. */
const ENTRY_POINTS = [
  "cli/main.ts",
  "backends/extract/worker.ts",
  "backends/machine/modal/worker/main.ts",
  "runtime/plugins/plugin_main.ts",
];

function isFetched(specifier: string): boolean {
  try {
    return Deno.statSync(packageFile(specifier)).isFile;
  } catch {
    return false;
  }
}

function fetchPackages(): void {
  console.error("Fetching Talaria's packages. This takes a moment, once.");

  const flags = ["--quiet", "--frozen", "--unstable-npm-lazy-caching", "--config=deno.json"];
  const { success } = new Deno.Command(Deno.execPath(), {
    args: ["install", ...flags, "--entrypoint", ...ENTRY_POINTS],
    cwd: fileURLToPath(new URL("..", import.meta.url)),
    stdout: "null",
    stderr: "inherit",
  }).outputSync();
  if (success) return;

  console.error("error: The packages could not be fetched. Check the network and npm's registry, then try again.");
  Deno.exit(1);
}

if (!SANDBOX_PACKAGES.every(isFetched)) fetchPackages();
