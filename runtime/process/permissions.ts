import { isWithin } from "../lib/paths.ts";
import type { Effect, PathAccess } from "./effects.ts";

/** A set of Deno permissions. Paths are real and absolute, and the longer of two that overlap decides. */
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

/** Keeps only what these effects call for. */
export function narrowed(permissions: Permissions, effects: readonly Effect[]): Permissions {
  return {
    ...permissions,
    read: effects.includes("read") ? permissions.read : [],
    write: effects.includes("write") ? permissions.write : [],
    net: effects.includes("network") && permissions.net,
    run: effects.includes("execute") && permissions.run,
  };
}

/** Adds the paths of one approved call. */
export function widened(permissions: Permissions, granted: readonly PathAccess[]): Permissions {
  const written = granted.filter(({ access }) => access === "write").map(({ path }) => path);

  return {
    ...permissions,
    read: [...permissions.read, ...granted.map(({ path }) => path)],
    write: [...permissions.write, ...written],
    denyWrite: permissions.denyWrite.filter((path) => !written.includes(path)),
  };
}

/** The same permissions, spelled so that Deno does let the longer of two paths decide. */
export function spelledForDeno(permissions: Permissions): Permissions {
  const [read, denyRead] = untangled(permissions.read, permissions.denyRead);
  const [write, denyWrite] = untangled(permissions.write, permissions.denyWrite);

  return { ...permissions, read, denyRead, write, denyWrite };
}

/**
 * Deno obeys the first path in its list that matches, and puts each denial in its place by a binary search. That search
 * can miss a path that is allowed inside the denied folder, such as a plugin's in the home, which is then refused. So
 * denials of what nothing allows are left out. If such an exception remains, it is repeated as paths below it, which
 * grant nothing more, until it fills the middle of the list, where the search starts.
 */
function untangled(allowed: readonly string[], denied: readonly string[]): [string[], string[]] {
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

/** The same as the `permissions` of a Deno config file. */
export function permissionSet({ read, write, denyRead, denyWrite, net, run, env }: Permissions): object {
  return { read: { allow: read, deny: denyRead }, write: { allow: write, deny: denyWrite }, net, run, env };
}

/** A bare flag would grant everything. */
function listFlag(flag: string, values: readonly string[]): string[] {
  return values.length === 0 ? [] : [`${flag}=${[...new Set(values)].join(",")}`];
}
