import { resolve } from "node:path";
import { hasWildcard, matchesWildcard } from "../patterns.ts";
import { nameSet } from "./names.ts";
import { UNKNOWN } from "./step.ts";

/** Where a command would run. All paths are absolute. */
export interface ShellLocation {
  cwd: string;
  workspace: string;
  userHome: string;
  /** Talaria's home folder. */
  privateFolder: string;
  /** The temporary folder of an isolated owner, which may lie in that one. */
  temporaryFolder?: string;
  /** Whether commands may write to a path without approval. Absent if that is not limited, as in a container. */
  isWritable?(path: string): boolean;
}

/** Deep enough that `$dir/../..` is not taken for the root. */
const SOMEWHERE = `/${UNKNOWN}`.repeat(4);

/** The absolute paths that a value may name, seen from any of the folders. */
export function resolvePath(value: string, folders: readonly string[]): string[] {
  if (value === "") return [];
  if (value.startsWith("${")) return [resolve(SOMEWHERE, value)];
  if (value.startsWith("/")) return [resolve(value)];

  return folders.map((folder) => resolve(folder, value));
}

/** Applies a series of `-C` options to a path. */
export function underFolders(folders: readonly string[], path: string): string {
  return [...folders, path].reduce((outer, inner) => inner.startsWith("/") ? inner : `${outer || "."}/${inner}`);
}

const SYSTEM_FOLDERS = nameSet(
  "bin boot dev etc home lib lib32 lib64 libx32 media mnt nix opt proc root run sbin snap srv sys usr var",
  "Applications Library System Users Volumes private private/etc private/var",
);

const HOME = /^(\/home\/[^/]+|\/Users\/[^/]+|\/root|\/var\/root)(?=\/|$)/;
const EVERYTHING = /^(\.?[?*]*\*|\.\[[!^]\.\]\*|\.\.\?\*)$/;
const HARMLESS_DEVICE = /^\/dev(\/(null|zero|full|u?random|std(in|out|err)|tty|(fd|shm|pts|tcp|udp)(\/.*)?))?$/s;
const NOT_A_DISK = /^\/dev\/(tty|cu\.|console|kmsg|log|input|snd|dsp|lp|usb|video|fb|watchdog)/;

/** Whether a path, which may hold wildcards, can name the folder or something in it. */
export function mayBeWithin(path: string, folder: string): boolean {
  if (!hasWildcard(path)) return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);

  // A last bare star lists a folder, and does not single anything out.
  const segments = path.replace(/\/\*$/, "").split("/");
  return folder.split("/").every((name, index) => matchesName(segments[index], name));
}

/** The rest of a path that lies in someone's home directory, starting with a slash. */
export function belowHome(path: string, { userHome }: ShellLocation): string | undefined {
  if (mayBeWithin(path, userHome)) return `/${path.split("/").slice(userHome.split("/").length).join("/")}`;

  const home = HOME.exec(path)?.[0];
  return home === undefined ? undefined : path.slice(home.length) || "/";
}

/**
 * Describes the path if it is the root, a system folder or a home directory, or is a wildcard for all that one holds.
 */
export function criticalFolder(path: string, location: ShellLocation): string | undefined {
  const segments = path.split("/").filter((segment) => segment !== "");
  while (EVERYTHING.test(segments.at(-1) ?? "")) segments.pop();

  const folder = `/${segments.join("/")}`;
  if (folder === "/") return "the root folder";
  if (belowHome(folder, location) === "/") return "a home directory";

  const isSystem = SYSTEM_FOLDERS.values().some((name) =>
    name.split("/").length === segments.length && mayBeWithin(folder, `/${name}`)
  );
  if (isSystem) return "a system folder";
  return location.userHome.startsWith(`${folder}/`) ? "a home directory" : undefined;
}

export function isDevice(path: string): boolean {
  return path.startsWith("/dev/") && !HARMLESS_DEVICE.test(path);
}

/** Disks have too many names to list, so every device is one unless it is known not to be. */
export function isDisk(path: string): boolean {
  return isDevice(path) && !NOT_A_DISK.test(path);
}

function matchesName(wildcard: string | undefined, name: string): boolean {
  if (wildcard === undefined || (name.startsWith(".") && !wildcard.startsWith("."))) return false;
  return wildcard === name || matchesWildcard(wildcard, name);
}
