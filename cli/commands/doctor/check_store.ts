import type { JournalConfig } from "../../../runtime/journal/config.ts";
import { HAS_VALID_DATA } from "../../../runtime/journal/entry.ts";
import { Store } from "../../../runtime/journal/store/store.ts";
import { StoreError } from "../../../runtime/journal/store/store_error.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { failure, type Finding, ok } from "./finding.ts";

const CHECK = "store";
const SHOWN_RUNS = 5;

/** Reads every page of the store, and makes one write. */
export async function checkStore(home: string, config: JournalConfig): Promise<Finding> {
  using store = new Store(home, config);

  try {
    checkPages(store);

    const ids = damagedRuns(store);
    if (ids.length > 0) {
      const shown = ids.slice(0, SHOWN_RUNS).join(", ") + (ids.length > SHOWN_RUNS ? ", and more" : "");
      const hint = "Remove each with `talaria runs delete ID`, or restore the file from a backup.";
      return failure(CHECK, `The store at ${store.path} is damaged in the entries of these runs: ${shown}. ${hint}`);
    }

    // Setting the version that it has changes nothing, and still goes to the disk.
    await store.write(() => store.exec(`PRAGMA user_version = ${store.pragma("user_version")}`));

    const megabytes = store.pragma("page_count") * store.pragma("page_size") / MIB;
    return ok(CHECK, `${store.path}, ${megabytes.toFixed(1)} MB`);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    return failure(CHECK, error.message);
  }
}

function checkPages(store: Store): void {
  const verdict = String(store.sql("PRAGMA integrity_check(1)").get()?.integrity_check);
  if (verdict !== "ok") throw StoreError.of("damaged", store.path, verdict.split("\n").at(-1));
}

/** A direct call is left out, as nothing reads its entries. */
function damagedRuns(store: Store): string[] {
  return store.sql(`
    SELECT id FROM runs WHERE kind = 'script'
    AND (NOT json_valid(progress) OR EXISTS (SELECT 1 FROM entries WHERE run = number AND NOT ${HAS_VALID_DATA}))
    LIMIT ${SHOWN_RUNS + 1}`).all().map(({ id }) => String(id));
}
