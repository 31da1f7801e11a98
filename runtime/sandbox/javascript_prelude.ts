import { join } from "node:path";
import { unusableCache } from "../deno_command.ts";
import { writeAtomically } from "../write_atomically.ts";
import { fingerprintOf, sourcesIn } from "./guest_sources.ts";
import { guestFolder } from "./launch.ts";

/**
 * The path of a JSON file with each module of the JavaScript prelude, less its types. It is kept in the cache, since
 * removing them would take most of the time in which a process starts.
 */
export async function strippedPrelude(cacheDir: string): Promise<string> {
  const sources = sourcesIn(join(guestFolder("javascript"), "prelude"));
  const path = join(cacheDir, `javascript-${await fingerprintOf(sources.flat())}.json`);
  if (await Deno.readTextFile(path).then(JSON.parse).catch(() => undefined)) return path;

  const { stripTypeScriptTypes } = await import("node:module");
  const modules = Object.fromEntries(sources.map(([name, source]) => [name, stripTypeScriptTypes(source)]));

  try {
    await Deno.mkdir(cacheDir, { recursive: true, mode: 0o700 });
    await writeAtomically(path, [new TextEncoder().encode(JSON.stringify(modules))]);
    return path;
  } catch (cause) {
    throw unusableCache(cacheDir, cause);
  }
}
