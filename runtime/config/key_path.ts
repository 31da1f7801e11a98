import { isRecord } from "../lib/json.ts";

/** Where a value sits in the config: keys of maps and indexes of lists, from the top. */
export type KeyPath = readonly PropertyKey[];

/** Such as `approval.always_deny[1]`. */
export function formatKeyPath(path: KeyPath): string {
  return path.map((key) => typeof key === "number" ? `[${key}]` : `.${String(key)}`).join("").replace(/^\./, "");
}

export function startsWith(path: KeyPath, prefix: KeyPath): boolean {
  return prefix.every((key, depth) => key === path[depth]);
}

export function valueAt(root: unknown, path: KeyPath): unknown {
  let value = root;

  for (const key of path) {
    if (!isRecord(value) && !Array.isArray(value)) return undefined;
    value = Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  }
  return value;
}

/** A copy of `root` with `value` at `path`. Missing sections are created. */
export function withValueAt(root: unknown, [key, ...deeper]: KeyPath, value: unknown): unknown {
  if (key === undefined) return value;
  return { ...isRecord(root) ? root : {}, [key]: withValueAt(valueAt(root, [key]), deeper, value) };
}
