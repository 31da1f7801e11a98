import { isWithin } from "../is_within.ts";
import type { Effect, PathAccess } from "../tool.ts";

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

/**
 * The same permissions, without the denials of what nothing allows. Depending on how the other paths sort, Deno can
 * let a denied folder hide a longer path that is allowed inside it, such as a plugin's folder in the home.
 */
export function withoutIdleDenials(permissions: Permissions): Permissions {
  const { read, write, denyRead, denyWrite } = permissions;
  const below = (allowed: readonly string[]) => (path: string) => allowed.some((folder) => isWithin(path, folder));

  return { ...permissions, denyRead: denyRead.filter(below(read)), denyWrite: denyWrite.filter(below(write)) };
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
