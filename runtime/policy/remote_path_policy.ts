import { dirname, join, relative, resolve } from "node:path";
import { expandHome, isWithin } from "../lib/paths.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { PathAccess } from "../tool/tool.ts";
import { type AllowedPaths, PathPolicy, type ProtectedPaths, WORKSPACE_GIT_CONTROL } from "./path_policy.ts";

type Homes = Pick<ProtectedPaths, "home" | "userHome">;

/** The home folders that a remote machine can see: its own, and the host's wherever a bind mount exposes them. */
export function homesAt(machine: MachineInfo, local: ProtectedPaths): Homes[] {
  const own = { home: join(machine.home, ".talaria"), userHome: machine.home };
  const [boundUserHome = machine.home] = machine.remote?.isContained ? boundPaths(machine, local, local.userHome) : [];

  const bound = [own.home, ...boundPaths(machine, local, local.home)].map((home) => ({
    home,
    userHome: boundUserHome,
  }));
  return [own, ...bound.filter(({ home, userHome }) => home !== own.home || userHome !== own.userHome)];
}

/** The paths on a remote machine that file tools may never touch. */
export function privatePathsAt(machine: MachineInfo, local: ProtectedPaths): string[] {
  const ours = [local.home, ...local.alsoPrivate].flatMap((path) => boundPaths(machine, local, path));
  return [join(machine.home, ".talaria"), ...ours].filter((path) => !isWithin(machine.workspace, path));
}

/**
 * The path policy of a remote machine, valid for one call. Every link that judging the call needs is resolved on the
 * machine first, in one round trip.
 */
export async function remotePathPolicy(
  machine: MachineInfo,
  paths: readonly PathAccess[],
  local: ProtectedPaths,
  allowed: AllowedPaths,
  signal: AbortSignal,
): Promise<PathPolicy> {
  const { workspace } = machine;
  const absolute = (path: string) => resolve(workspace, expandHome(path, machine.home));

  // Prefer homes that overlap the workspace, because paths there would otherwise be allowed without asking.
  const homes = homesAt(machine, local);
  const { home } = homes.find(({ home }) => isWithin(workspace, home)) ?? homes[0]!;
  const { userHome } = homes.find(({ userHome }) => isWithin(userHome, workspace)) ?? homes[0]!;

  const own = paths.flatMap(({ path, follow = true }) => [dirname(absolute(path)), ...follow ? [absolute(path)] : []]);
  const protectedPaths = [userHome, home, ...WORKSPACE_GIT_CONTROL, ...allowed.read, ...allowed.write].map(absolute);
  const asked = own.length > 0 ? [...new Set([...own, ...protectedPaths])] : [];

  const real = asked.length > 0 ? await machine.remote!.realPaths(asked, signal) : [];
  const realPath = (path: string) => real[asked.indexOf(path)] ?? path;
  return new PathPolicy(workspace, { home, alsoPrivate: privatePathsAt(machine, local), userHome, realPath }, allowed);
}

/** The paths on the remote machine at which bind mounts expose a path of the host. */
function boundPaths({ remote }: MachineInfo, { realPath }: ProtectedPaths, path: string): string[] {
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
