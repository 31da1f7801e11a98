import type { Store } from "../journal/store/store.ts";

const REMEMBERED_MS = 30 * 24 * 3600 * 1000;

/** Records that a session is opened. Returns why it lost its variables, if it has had any in the last 30 days. */
export function recordOpening(store: Store, key: string): string | undefined {
  const { fate } = store.transaction(() => {
    const earlier = store.sql("SELECT fate FROM sessions WHERE key = ?").get(key) ?? {};

    store.sql("DELETE FROM sessions WHERE opened_at < ?").run(Date.now() - REMEMBERED_MS);
    store.sql("INSERT OR REPLACE INTO sessions VALUES (?, ?, 'another Talaria process had it')").run(key, Date.now());
    return earlier;
  });
  return fate ? String(fate) : undefined;
}

/** If this write fails, the next run is still told that the session was lost, with a vaguer reason. */
export async function recordFate(store: Store, key: string, fate: string): Promise<void> {
  await store.write(() => store.sql("UPDATE sessions SET fate = ? WHERE key = ?").run(fate, key)).catch(() => {});
}
