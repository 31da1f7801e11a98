import { dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../lib/paths.ts";
import type { Site } from "../tool/machine_info.ts";
import type { PathAccess } from "../tool/tool.ts";
import { type AllowedPaths, type Landmarks, Territory, WORKSPACE_GIT_CONTROL } from "./territory.ts";

type Homes = Pick<Landmarks, "home" | "userHome">;

/** The homes that a remote machine can see: its own, and ours wherever a bind shows them. */
export function homesAt(site: Site, local: Landmarks): Homes[] {
  const own = { home: join(site.home, ".talaria"), userHome: site.home };
  const [boundUserHome = site.home] = site.remote?.isContained ? seenAt(site, local, local.userHome) : [];

  const bound = [own.home, ...seenAt(site, local, local.home)].map((home) => ({ home, userHome: boundUserHome }));
  return [own, ...bound.filter(({ home, userHome }) => home !== own.home || userHome !== own.userHome)];
}

/** What the file tools may never touch there. */
export function privatePathsAt(site: Site, local: Landmarks): string[] {
  const ours = [local.home, ...local.alsoPrivate].flatMap((path) => seenAt(site, local, path));
  return [join(site.home, ".talaria"), ...ours].filter((path) => !isWithin(site.workspace, path));
}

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
  const { workspace } = site;
  const absolute = (path: string) => resolve(workspace, path.replace(/^~(?=\/|$)/, () => site.home));

  // Of several homes, those that the workspace meets need the closest look.
  const homes = homesAt(site, local);
  const { home } = homes.find(({ home }) => isWithin(workspace, home)) ?? homes[0]!;
  const { userHome } = homes.find(({ userHome }) => isWithin(userHome, workspace)) ?? homes[0]!;

  const own = paths.flatMap(({ path, follow = true }) => [dirname(absolute(path)), ...follow ? [absolute(path)] : []]);
  const landmarks = [userHome, home, ...WORKSPACE_GIT_CONTROL, ...allowed.read, ...allowed.write].map(absolute);
  const asked = own.length > 0 ? [...new Set([...own, ...landmarks])] : [];

  const real = asked.length > 0 ? await site.remote!.realPaths(asked, signal) : [];
  const realPath = (path: string) => real[asked.indexOf(path)] ?? path;
  return new Territory(workspace, { home, alsoPrivate: privatePathsAt(site, local), userHome, realPath }, allowed);
}

/** The paths there at which a path of this machine can be seen. */
function seenAt({ remote }: Site, { realPath }: Landmarks, path: string): string[] {
  const real = (given: string) => {
    try {
      return realPath(given);
    } catch {
      return given;
    }
  };

  const ours = real(path);
  return (remote?.binds() ?? []).flatMap(({ here, there }) => {
    const source = real(here);
    return isWithin(ours, source) ? [join(there, relative(source, ours))] : [];
  });
}
