import { join, resolve } from "node:path";
import { messageOf } from "../../../runtime/lib/errors.ts";
import type { SandboxConfig } from "../../../runtime/sandbox/config.ts";
import { isIntactFile } from "../../../runtime/sandbox/guest/checksummed_file.ts";
import { isIntactArchive } from "../../../runtime/sandbox/guest/python/archive.ts";
import { preludeName } from "../../../runtime/sandbox/javascript_prelude.ts";
import { WheelStore } from "../../../runtime/sandbox/packages/wheel_store.ts";
import { pythonCacheStem } from "../../../runtime/sandbox/snapshot_cache.ts";
import { failure, type Finding, warning } from "./finding.ts";

/**
 * Reports and removes the damaged files of the cache. It must come before a sandbox starts, which would rebuild them.
 * Other versions may share the cache and have other formats, so their files are left alone.
 */
export async function* checkCache(home: string, { cache_dir }: SandboxConfig): AsyncGenerator<Finding> {
  const folder = resolve(cache_dir ?? join(home, "cache"));
  const names = await Array.fromAsync(Deno.readDir(folder), ({ name }) => name).catch((): string[] => []);
  const stem = await pythonCacheStem();

  const pair = [`${stem}.snapshot`, `${stem}.library`];
  const missing = pair.filter((name) => !names.includes(name));
  if (missing.length === 1) yield isMissing(join(folder, missing[0]!));

  const readWhole = [`${stem}.snapshot`, await preludeName()];
  for (const name of names.sort()) {
    const path = join(folder, name);
    const isArchive = name.startsWith(stem) && /\.(library|packages)$/.test(name);

    const isDamaged = isArchive ? !isIntactArchive(path) : readWhole.includes(name) && !await isIntactFile(path);
    if (isDamaged) yield await removeDamaged(path);
  }

  for await (const { path, missingWheel } of new WheelStore(folder).faults()) {
    const removal = await removeDamaged(path);
    yield missingWheel && removal.status !== "failure" ? isMissing(missingWheel) : removal;
  }
}

function isMissing(path: string): Finding {
  return warning("cache", `${path} is missing. It is made again when it is next needed.`);
}

async function removeDamaged(path: string): Promise<Finding> {
  try {
    await Deno.remove(path);
    return warning("cache", `${path} was damaged, and has been removed. It is made again when it is next needed.`);
  } catch (error) {
    return failure("cache", `${path} is damaged, and cannot be removed: ${messageOf(error)}. Remove it yourself.`);
  }
}
