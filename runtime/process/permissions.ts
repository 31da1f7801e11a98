import { isWithin } from "../lib/paths.ts";
import type { Effect, PathAccess } from "./effects.ts";

/** A set of Deno permissions. Paths are real and absolute. Where two paths overlap, the longer one wins. */
export interface Permissions {
  read: readonly string[];
  write: readonly string[];
  denyRead: readonly string[];
  denyWrite: readonly string[];
  net: boolean;
  run: boolean;
  env: readonly string[];
}

export const NO_PERMISSIONS: Permissions = {
  read: [],
  write: [],
  denyRead: [],
  denyWrite: [],
  net: false,
  run: false,
  env: [],
};

/** Drops the permissions that these effects do not need. */
export function narrowToEffects(permissions: Permissions, effects: readonly Effect[]): Permissions {
  return {
    ...permissions,
    read: effects.includes("read") ? permissions.read : [],
    write: effects.includes("write") ? permissions.write : [],
    net: effects.includes("network") && permissions.net,
    run: effects.includes("execute") && permissions.run,
  };
}

/** Adds the paths of one approved call. */
export function withGrantedPaths(permissions: Permissions, granted: readonly PathAccess[]): Permissions {
  const written = granted.filter(({ access }) => access === "write").map(({ path }) => path);

  return {
    ...permissions,
    read: [...permissions.read, ...granted.map(({ path }) => path)],
    write: [...permissions.write, ...written],
    denyWrite: permissions.denyWrite.filter((path) => !written.includes(path)),
  };
}

/** Rewrites the permissions, without changing their meaning, so that Deno lets the longer of two paths win. */
export function adaptForDeno(permissions: Permissions): Permissions {
  const [read, denyRead] = orderForDeno(permissions.read, permissions.denyRead);
  const [write, denyWrite] = orderForDeno(permissions.write, permissions.denyWrite);

  return { ...permissions, read, denyRead, write, denyWrite };
}

/**
 * Deno obeys the first matching path in its list, and inserts each denial by binary search. That search can miss an
 * allowed path inside a denied folder, such as a plugin's folder in the home, and Deno then refuses that path.
 * To avoid this, denials outside every allowed folder are dropped. If an allowed path inside a denial remains, the list
 * is padded with paths below it, which grant nothing more, until they fill the middle, where the search starts.
 */
function orderForDeno(allowed: readonly string[], denied: readonly string[]): [string[], string[]] {
  const denials = denied.filter((path) => allowed.some((folder) => isWithin(path, folder)));
  const exception = allowed.find((path) => denials.some((folder) => path !== folder && isWithin(path, folder)));

  const count = exception === undefined ? 0 : allowed.length + denials.length;
  return [[...allowed, ...Array.from({ length: count }, (_, index) => `${exception}/${index}`)], denials];
}

export function permissionFlags({ read, write, denyRead, denyWrite, net, run, env }: Permissions): string[] {
  return [
    ...listFlag("--allow-read", read),
    ...listFlag("--allow-write", write),
    ...listFlag("--deny-read", read.length > 0 ? denyRead : []),
    ...listFlag("--deny-write", write.length > 0 ? denyWrite : []),
    ...listFlag("--allow-env", env),
    ...net ? ["--allow-net"] : [],
    ...run ? ["--allow-run"] : [],
  ];
}

/** The permissions in the format of a Deno config file. */
export function permissionSet({ read, write, denyRead, denyWrite, net, run, env }: Permissions): object {
  return { read: { allow: read, deny: denyRead }, write: { allow: write, deny: denyWrite }, net, run, env };
}

/** A bare flag would grant everything. */
function listFlag(flag: string, values: readonly string[]): string[] {
  return values.length === 0 ? [] : [`${flag}=${[...new Set(values)].join(",")}`];
}
