/** The policy in the form of an OS sandbox, for local commands, background processes and native scripts. */

import { join } from "node:path";
import { isWithin } from "../lib/paths.ts";
import type { PathPolicy } from "./path_policy.ts";
import { HOME_CREDENTIALS, STARTUP_FILES, SYSTEM_CREDENTIALS } from "./shell/risks/protected_paths.ts";

/** Of the rules that a path lies in, the one with the longest path decides. A path that lies in none is closed. */
export interface PathRule {
  path: string;
  access: "none" | "read" | "write";
  /** A folder to show at this path in place of the real one. The rule is dropped where that cannot be done. */
  source?: string;
}

export interface SandboxRules {
  paths: readonly PathRule[];
  /** Unix sockets of other programs that commands may connect to, or folders of them. */
  sockets: readonly string[];
  network: boolean;
  hidesProcesses?: boolean;
  /** Protected paths in writable folders. The kernel cannot protect one that does not exist yet. */
  guarded: readonly string[];
  outerGitFolder?: string;
}

export interface SandboxLayout {
  userHome: string;
  /** Caches and temporary folders. */
  writable: readonly string[];
  /** Python's packages. The folder lies among Talaria's own files, which are otherwise hidden. */
  packages?: string;
  /** The real folders that hold every owner's temporary files. Only what is in `writable` is open there. */
  privateRoots?: readonly string[];
  /** The git folder that the workspace uses, if it lies outside it. */
  outerGitFolder?: string;
  /** Files that the environment names as credentials. */
  credentials: readonly string[];
  sockets: readonly string[];
  network: boolean;
  /** Present for an owner who must see nobody else's files. */
  isolation?: {
    temporaryFolder: string;
    /** Toolchains that are installed outside the system's folders. */
    programs: readonly string[];
    /** Folders of the operator's that may lie inside the system's, as they often do in a container. */
    others: readonly string[];
    /** Files and folders to hide wherever they could otherwise be read. */
    hidden?: readonly string[];
    hidesProcesses?: boolean;
  };
}

const SYSTEM_FOLDERS = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix /snap /proc /sys /System /Library".split(" ");
export const SHARED_TEMPORARY = ["/tmp", "/var/tmp", "/dev/shm"];

export function sandboxRules(policy: PathPolicy, layout: SandboxLayout): SandboxRules {
  const { isolation, network, outerGitFolder } = layout;
  const { workspace, privatePaths } = policy;
  const real = (paths: readonly string[]) => paths.map((path) => policy.real(path));
  const userHome = policy.real(layout.userHome);
  const inHome = (paths: readonly string[]) => real(paths.map((path) => join(userHome, path)));

  // What the file tools may use unasked.
  const permissions = policy.permissions({ safe: false });
  const listed = permissions.read.filter((path) => path !== workspace);
  const listedToWrite = permissions.write.filter((path) => path !== workspace);

  const temporary = real([...isolation ? [] : SHARED_TEMPORARY, ...layout.writable]);
  const gitFolders = (outerGitFolder ? [outerGitFolder] : []).filter(outside(privatePaths));
  const lasting = [...permissions.write, ...gitFolders];
  const writable = [...temporary, ...lasting];
  const readable = [...isolation ? real([...SYSTEM_FOLDERS, ...isolation.programs]) : ["/"], ...listed];

  // A home folder that lies in a temporary folder, as in some containers, is still not temporary.
  const isHomeInTemporary = inAny(temporary)(userHome) && !temporary.includes(userHome);
  const isWritable = (path: string) => inAny(isHomeInTemporary && isWithin(path, userHome) ? lasting : writable)(path);

  const credentials = [...inHome(HOME_CREDENTIALS), ...real([...SYSTEM_CREDENTIALS, ...layout.credentials])]
    .filter(outside(listed));
  const others = real(isolation?.others ?? []).filter((path) => !SYSTEM_FOLDERS.includes(path))
    .filter(inAny(SYSTEM_FOLDERS));
  const hidden = real(isolation?.hidden ?? []).filter((path) => !SYSTEM_FOLDERS.includes(path)).filter(inAny(readable));
  const startupFiles = inHome(STARTUP_FILES).filter(isWritable).filter(outside(listedToWrite));
  const repositories = [...permissions.write.map((folder) => join(folder, ".git")), ...gitFolders];
  const hooks = real(repositories.map((folder) => join(folder, "hooks")))
    .filter(isWritable).filter((path) => !listedToWrite.includes(path));

  // A later rule for the same path replaces an earlier one.
  const rules = new Map<string, PathRule>();
  const add = (access: PathRule["access"], paths: readonly string[], source?: string) =>
    paths.forEach((path) => rules.set(path, { path, access, source }));

  // A command could make one of these a link into a hidden folder, which must not open that.
  const readOnly = [...readable.filter(outside(writable)), ...startupFiles, ...hooks];
  add("read", readOnly.filter(outside([...credentials, ...privatePaths])));
  if (isHomeInTemporary && !isWritable(userHome)) add("read", [userHome]);
  if (isolation) add("write", real(SHARED_TEMPORARY), isolation.temporaryFolder);

  const isInReach = inAny([...readable, ...writable]);
  const ofAllOwners = [...layout.privateRoots ?? [], policy.workspacesFolder].filter((path) => !listed.includes(path));
  add("none", [...credentials, ...others, ...hidden, ...ofAllOwners].filter(isInReach));
  add("write", writable);
  add("none", privatePaths.filter(isInReach));
  add("read", real(layout.packages ? [layout.packages] : []));

  return {
    paths: [...rules.values()],
    sockets: [...real(layout.sockets), ...listedToWrite],
    network,
    hidesProcesses: isolation?.hidesProcesses,
    guarded: [...startupFiles, ...credentials.filter(isWritable)],
    outerGitFolder,
  };
}

export function withAccess(rules: SandboxRules, access: PathRule["access"], paths: readonly string[]): SandboxRules {
  const kept = rules.paths.filter(({ path }) => !paths.includes(path));
  return { ...rules, paths: [...kept, ...paths.map((path) => ({ path, access }))] };
}

/** Whether commands can write a real path on any machine. A folder of hooks is read-only only where there are mounts. */
export function canWrite({ paths }: SandboxRules, path: string): boolean {
  const around = paths.filter((rule) => isWithin(path, rule.path) && !rule.source && !rule.path.endsWith("/hooks"));
  return around.sort((a, b) => b.path.length - a.path.length)[0]?.access === "write";
}

/** Whether a folder holds, or lies in, anything that commands are kept from. */
export function holdsProtected({ paths }: SandboxRules, folder: string, userHome: string): boolean {
  const around = paths.filter(({ path, access }) => access !== "read" && isWithin(folder, path));
  const startupFiles = STARTUP_FILES.map((path) => join(userHome, path));

  return around.sort((a, b) => b.path.length - a.path.length)[0]?.access === "none" ||
    [...paths.filter(({ access }) => access === "none").map(({ path }) => path), ...startupFiles]
      .some((path) => isWithin(path, folder));
}

function inAny(folders: readonly string[]): (path: string) => boolean {
  return (path) => folders.some((folder) => isWithin(path, folder));
}

function outside(folders: readonly string[]): (path: string) => boolean {
  return (path) => !inAny(folders)(path);
}
