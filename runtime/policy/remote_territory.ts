import { dirname, resolve } from "node:path";
import { isWithin } from "../is_within.ts";
import { homeAt, type Site } from "../site.ts";
import type { PathAccess } from "../tool.ts";
import { type AllowedPaths, type Landmarks, Territory, WORKSPACE_GIT_CONTROL } from "./territory.ts";

/**
 * The territory of a remote machine, good for one call: all the links that judging its paths will follow are followed
 * there first, in one round trip.
 */
export async function remoteTerritory(
  site: Site,
  paths: readonly PathAccess[],
  { local, allowed }: { local: Landmarks; allowed: AllowedPaths },
  signal: AbortSignal,
): Promise<Territory> {
  const { workspace, home: userHome } = site;
  const absolute = (path: string) => resolve(workspace, path.replace(/^~(?=\/|$)/, () => userHome));

  const own = paths.map(({ path }) => absolute(path)).flatMap((path) => [path, dirname(path)]);
  const landmarks = [userHome, homeAt(site), ...WORKSPACE_GIT_CONTROL, ...allowed.read, ...allowed.write].map(absolute);
  const asked = own.length > 0 ? [...new Set([...own, ...landmarks])] : [];

  const real = asked.length > 0 ? await site.remote!.realPaths(asked, signal) : [];
  const realPath = (path: string) => real[asked.indexOf(path)] ?? path;

  // The machine may be this one after all, or have its folders bound at the same paths.
  const alsoPrivate = [local.home, ...local.alsoPrivate].filter((path) => !isWithin(workspace, path));
  return new Territory(workspace, { home: homeAt(site), alsoPrivate, userHome, realPath }, allowed);
}
