import type { Store } from "./store/store.ts";
import { StoreError } from "./store/store_error.ts";

const IS_ABANDONED = "status = 'awaiting_tool_results' AND host IS NULL AND progress ->> 'waitsUntil' <= ?1";

/**
 * Ends the runs that have given up their process, and whose tool results are overdue. Returns whether there were any.
 * Readers use this, so if the store cannot be written now, the runs are left for the next look.
 */
export function endAbandonedRuns(store: Store): boolean {
  const now = Date.now();

  try {
    if (!store.sql(`SELECT 1 FROM runs WHERE ${IS_ABANDONED}`).get(now)) return false;

    const update = store.sql(`UPDATE runs SET status = 'timeout', updated_at = ?1 WHERE ${IS_ABANDONED}`);
    store.transaction(() => update.run(now));
    return true;
  } catch (error) {
    if (error instanceof StoreError) return false;
    throw error;
  }
}
