import { join, resolve } from "node:path";
import type { JournalConfig } from "../../../runtime/journal/config.ts";
import { HAS_VALID_DATA } from "../../../runtime/journal/entry.ts";
import { Store } from "../../../runtime/journal/store/store.ts";
import { StoreError } from "../../../runtime/journal/store/store_error.ts";
import { messageOf } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import type { SandboxConfig } from "../../../runtime/sandbox/config.ts";
import { isIntactFile } from "../../../runtime/sandbox/guest/checksummed_file.ts";
import { isIntactArchive } from "../../../runtime/sandbox/guest/python/archive.ts";
import { preludeName, pythonCachePrefix } from "../../../runtime/sandbox/guest_cache.ts";
import { NpmCache } from "../../../runtime/sandbox/npm/cache.ts";
import { archivesFolder } from "../../../runtime/sandbox/packages/folders.ts";
import { WheelStore } from "../../../runtime/sandbox/packages/wheel_store.ts";
import { MIGRATIONS } from "../../../tools/setup/migrations.ts";
import { failure, type Finding, ok, warning } from "./finding.ts";

const CHECK = "store";
const SHOWN_RUNS = 5;

/** Reads every page of the store, and makes one write. */
export async function checkStore(home: string, config: JournalConfig): Promise<Finding> {
  using store = new Store(home, config, MIGRATIONS);

  try {
    const verdict = String(store.sql("PRAGMA integrity_check(1)").get()?.integrity_check);
    if (verdict !== "ok") throw StoreError.of("damaged", store.path, verdict.split("\n").at(-1));

    const ids = damagedRuns(store);
    if (ids.length > 0) {
      const shown = ids.slice(0, SHOWN_RUNS).join(", ") + (ids.length > SHOWN_RUNS ? ", and more" : "");
      const hint = "Remove each with `talaria runs delete ID`, or restore the file from a backup.";
      return failure(CHECK, `The store at ${store.path} is damaged in the entries of these runs: ${shown}. ${hint}`);
    }

    // Setting the current version changes nothing, but still writes to the disk.
    await store.write(() => store.exec(`PRAGMA user_version = ${store.pragma("user_version")}`));

    const megabytes = store.pragma("page_count") * store.pragma("page_size") / MIB;
    return ok(CHECK, `${store.path}, ${megabytes.toFixed(1)} MB`);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    return failure(CHECK, error.message);
  }
}

/** Direct calls are skipped, because nothing reads their entries. */
function damagedRuns(store: Store): string[] {
  return store.sql(`
    SELECT id FROM runs WHERE kind = 'script'
    AND (NOT json_valid(progress) OR EXISTS (SELECT 1 FROM entries WHERE run = number AND NOT ${HAS_VALID_DATA}))
    LIMIT ${SHOWN_RUNS + 1}`).all().map(({ id }) => String(id));
}

/**
 * Reports and removes the damaged files of the cache. It must come before a sandbox starts, which would rebuild them.
 * Other versions may share the cache and have other formats, so their files are left alone.
 */
export async function* checkCache(home: string, { cache_dir }: SandboxConfig): AsyncGenerator<Finding> {
  const folder = resolve(cache_dir ?? join(home, "cache"));
  const names = await namesIn(folder);
  const prefix = await pythonCachePrefix();

  const pair = [`${prefix}.snapshot`, `${prefix}.library`];
  const missing = pair.filter((name) => !names.includes(name));
  if (missing.length === 1) yield isMissing(join(folder, missing[0]!));

  const prelude = await preludeName();
  for (const name of names.sort()) {
    const path = join(folder, name);
    const isDamaged = pair.includes(name) ? !isIntactArchive(path) : name === prelude && !await isIntactFile(path);
    if (isDamaged) yield await removeDamaged(path);
  }

  for await (const path of new NpmCache(folder).findDamage()) yield await removeDamaged(path);
  const archives = archivesFolder(folder);
  for (const name of await namesIn(archives)) {
    const path = join(archives, name);
    if (name.endsWith(".archive") && !isIntactArchive(path)) yield await removeDamaged(path);
  }

  for await (const { path, missingWheel } of new WheelStore(folder).findDamage()) {
    const removal = await removeDamaged(path);
    yield missingWheel && removal.status !== "failure" ? isMissing(missingWheel) : removal;
  }
}

function namesIn(folder: string): Promise<string[]> {
  return Array.fromAsync(Deno.readDir(folder), ({ name }) => name).catch(() => []);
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
