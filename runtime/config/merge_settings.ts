import { isRecord } from "../lib/json.ts";

/** Lays `over` on `base`: maps merge, and anything else replaces. A key that ends up empty is left out. */
export function mergeSettings(base: unknown, over: unknown): unknown {
  if (over === undefined) return isRecord(base) ? mergeSettings({}, base) : base;
  if (!isRecord(over)) return over;

  const under = new Map(isRecord(base) ? Object.entries(base) : []);
  const above = new Map(Object.entries(over));
  const keys = new Set([...under.keys(), ...above.keys()]);

  const merged = Array.from(keys, (key) => [key, mergeSettings(under.get(key), above.get(key))]);
  return Object.fromEntries(merged.filter(([, value]) => value !== null && value !== undefined));
}
