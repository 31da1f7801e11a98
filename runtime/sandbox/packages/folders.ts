import { dirname, join } from "node:path";
import { packageFile } from "../../process/deno_command.ts";

/** Holds the packages of the native engine. It is the only part of the cache that commands can read. */
export function siteFolder(cacheDir: string): string {
  return join(cacheDir, "site-packages");
}

/** Holds the packages of the sandbox. Their bytecode is for one version of Pyodide. */
export function archivesFolder(cacheDir: string): string {
  const { version } = JSON.parse(Deno.readTextFileSync(join(dirname(packageFile("pyodide")), "package.json")));
  return join(cacheDir, "packages", version);
}
