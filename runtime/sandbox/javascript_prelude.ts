import { join } from "node:path";
import { writeAtomically } from "../lib/fs.ts";
import { unusableCache } from "../process/deno_command.ts";
import { isIntactFile, withChecksum } from "./guest/checksummed_file.ts";
import { fingerprintOf, sourcesIn } from "./guest_sources.ts";
import { guestFolder } from "./launch.ts";

export async function preludeName(sources = preludeSources()): Promise<string> {
  return `javascript-${await fingerprintOf(sources.flat())}.prelude`;
}

/**
 * The path of a file of JSON with each module of the JavaScript prelude, less its types. It is kept in the cache, since
 * removing them would take most of the time in which a process starts.
 */
export async function strippedPrelude(cacheDir: string): Promise<string> {
  const sources = preludeSources();
  const path = join(cacheDir, await preludeName(sources));
  if (await isIntactFile(path)) return path;

  const { stripTypeScriptTypes } = await import("node:module");
  const modules = Object.fromEntries(sources.map(([name, source]) => [name, stripTypeScriptTypes(source)]));

  try {
    await Deno.mkdir(cacheDir, { recursive: true, mode: 0o700 });
    await writeAtomically(path, [await withChecksum(new TextEncoder().encode(JSON.stringify(modules)))]);
    return path;
  } catch (cause) {
    throw unusableCache(cacheDir, cause);
  }
}

function preludeSources(): [name: string, source: string][] {
  return sourcesIn(join(guestFolder("javascript"), "prelude"));
}
