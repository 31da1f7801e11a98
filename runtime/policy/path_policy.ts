import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../lib/paths.ts";
import type { Permissions } from "../process/permissions.ts";
import type { PathAccess } from "../tool/tool.ts";
import { changing, touching } from "./shell/risks/protected_paths.ts";
import type { Risk } from "./shell/risks/risk.ts";
import type { Verdict } from "./verdict.ts";

/** What the home folder holds that is ours, for when the workspace is in there too. */
const OUR_FILES = [
  ...["config.yaml", ".env", "auth.json", "store.db", "store.db-wal", "store.db-shm"],
  ...["hosts", "runs", "plugins", "memories", "skills"],
];

/** Files that make git run a program, or point it at others that do. Some file systems ignore case. */
const GIT_CONTROL = [
  /\/[^/]*\.git\/(.+\/)?(hooks(\/|$)|(config|config\.worktree|commondir)$)/i,
  /\/(\.git|\.gitconfig|\.config\/git\/config)$/i,
  /\/(\.githooks|\.husky)(\/|$)/i,
];
export const WORKSPACE_GIT_CONTROL = [".git/hooks", ".git/config"];

export interface ProtectedPaths {
  /** Our own home folder. */
  home: string;
  /** What else is ours: the config file and the cache, wherever they are. */
  alsoPrivate: readonly string[];
  /** The user's `TMPDIR`, if that is set. */
  temporaryFolder?: string;
  /** What `~` stands for. */
  userHome: string;
  /** Where a path leads once every link is followed. It need not exist. */
  realPath(path: string): string;
}

/** The landmarks, with their links followed. */
interface Bearings {
  home: string;
  userHome: string;
  files: readonly string[];
}

export type AllowedPaths = Record<PathAccess["access"], readonly string[]>;

export interface PathVerdict extends Verdict {
  /** The real path that is asked about. */
  subject?: PathAccess;
  /** The path as it was given, made absolute, and where it leads. */
  resolved: [path: string, real: string];
  /** What Deno would refuse to a process that has only the standing permissions. */
  grants: PathAccess[];
}

/** Where tools may read and write, seen from one workspace. It judges paths, and says the same to Deno. */
export class PathPolicy {
  readonly #workspace: string;
  readonly #protectedPaths: ProtectedPaths;
  readonly #bearings: Bearings;
  readonly #allowed: AllowedPaths;
  readonly privatePaths: readonly string[];
  /** As first seen, so that the permissions that follow from it stay the same. */
  #git?: { control: readonly string[]; folders: readonly string[] };

  /** Following the landmarks' links costs more than a run does, so a `neighbour` that has done so spares it. */
  constructor(workspace: string, protectedPaths: ProtectedPaths, allowed: AllowedPaths, neighbour?: PathPolicy) {
    this.#workspace = workspace;
    this.#protectedPaths = protectedPaths;
    this.#bearings = neighbour ? neighbour.#bearings : this.#takeBearings();

    const real = (paths: readonly string[]) => paths.map((path) => this.real(path));
    this.#allowed = { read: real([...allowed.read, ...allowed.write]), write: real(allowed.write) };

    const { home, files } = this.#bearings;
    this.privatePaths = isWithin(workspace, home) ? files : [home, ...files.filter((path) => !isWithin(path, home))];
  }

  /** The real paths of `approval.allow_paths`. */
  get allowedPaths(): readonly string[] {
    return this.#allowed.read;
  }

  /** The workspace's `.git`, and where that leads. */
  get gitFolders(): readonly string[] {
    return this.#gitAsFirstSeen().folders;
  }

  /** The most that a tool's process may hold without an approval. */
  permissions({ safe }: { safe: boolean }): Permissions {
    return {
      read: [this.#workspace, ...this.#allowed.read].filter((path) => !this.#isPrivate(path)),
      write: safe ? [] : [this.#workspace, ...this.#allowed.write].filter((path) => !this.#isPrivate(path)),
      denyRead: this.privatePaths,
      denyWrite: [...this.privatePaths, ...this.#gitAsFirstSeen().control],
      net: true,
      run: !safe,
      env: [],
    };
  }

  judge({ path: given, access, follow = true }: PathAccess): PathVerdict {
    const { realPath } = this.#protectedPaths;
    const path = this.absolute(given);
    const entry = () => join(realPath(dirname(path)), basename(path));
    const real = follow ? realPath(path) : entry();

    const resolved: PathVerdict["resolved"] = [path, real];

    // Removing or replacing a link changes the folder that it is in, wherever it leads.
    const places = access === "write" && follow ? [real, entry()] : [real];
    const doing = `It ${access}s ${path}${real === path ? "" : ` (really ${real})`}`;

    // Moving a folder would carry what is private in it out from under its protection.
    const holdsPrivate = access === "write" && this.privatePaths.some((ours) => isWithin(ours, real));
    if (holdsPrivate || places.some((place) => this.#isPrivate(place))) {
      return {
        verdict: "deny",
        reason: `${doing}, which ${holdsPrivate ? "holds" : "is"} Talaria's own config, secrets or store.`,
        resolved,
        grants: [],
      };
    }

    // Deno looks at a path as it is spelled, so that is granted too.
    const grants = Array.from(new Set([path, ...places]), (place) => ({ path: place, access }));
    const ask = (why: string, place: string): PathVerdict => {
      return { verdict: "ask", reason: `${doing}, ${why}.`, subject: { path: place, access }, resolved, grants };
    };

    const outside = places.find((place) => !this.#isOpen(place, access));
    if (outside) return ask("outside the workspace", outside);
    if (access === "write" && this.#controlsGit(path, real)) return ask("a git hook or git config", real);

    const risk = this.#isListed(real, access) ? undefined : this.#homeRisk([path, ...places], access);
    if (risk) return ask(`which ${risk.does}`, real);

    // A file that is allowed by its own name still needs a grant, to be replaced by way of its folder.
    const standing = access === "read" ? this.#isOpen(path, access) : this.#isPlainWrite(path, real);
    return { verdict: "allow", reason: "It stays where tools may work.", resolved, grants: standing ? [] : grants };
  }

  absolute(path: string): string {
    return resolve(this.#workspace, path.replace(/^~(?=\/|$)/, () => this.#protectedPaths.userHome));
  }

  /** With every link followed, or as it is if that fails. */
  real(path: string): string {
    try {
      return this.#protectedPaths.realPath(this.absolute(path));
    } catch {
      return this.absolute(path);
    }
  }

  /** The ways to write an absolute path. One that lies outside the folder in question stays absolute. */
  spellings(path: string): Record<"fromWorkspace" | "fromHome" | "fromRoot", string> {
    const { userHome } = this.#protectedPaths;

    return {
      fromWorkspace: isWithin(path, this.#workspace) ? relative(this.#workspace, path) || "." : path,
      fromHome: isWithin(path, userHome) ? join("~", relative(userHome, path)) : path,
      fromRoot: path,
    };
  }

  /** A workspace that holds the user's home does not make its credentials and start-up files ordinary. */
  #homeRisk(places: readonly string[], access: PathAccess["access"]): Risk | undefined {
    if (!isWithin(this.#bearings.userHome, this.#workspace)) return undefined;

    const workspace = this.#workspace;
    const place = {
      cwd: workspace,
      workspace,
      userHome: this.#bearings.userHome,
      privateFolder: this.#protectedPaths.home,
    };
    return places.map((path) => (access === "write" ? changing : touching)(path, place)).find(Boolean);
  }

  #isListed(path: string, access: PathAccess["access"]): boolean {
    return this.#allowed[access].some((folder) => isWithin(path, folder));
  }

  #isOpen(path: string, access: PathAccess["access"]): boolean {
    return isWithin(path, this.#workspace) || this.#isListed(path, access);
  }

  #isPlainWrite(path: string, real: string): boolean {
    return this.#isOpen(path, "write") && !this.#allowed.write.includes(real);
  }

  #isPrivate(path: string): boolean {
    return this.privatePaths.some((folder) => isWithin(path.toLowerCase(), folder.toLowerCase()));
  }

  #controlsGit(path: string, real: string): boolean {
    if (this.#allowed.write.includes(real)) return false;

    const inWorkspace = (place: string) =>
      isWithin(place, this.#workspace) ? place.slice(dirname(this.#workspace).length) : place;
    return GIT_CONTROL.some((pattern) => pattern.test(inWorkspace(path)) || pattern.test(inWorkspace(real))) ||
      this.#gitControl().some((control) => isWithin(real, control));
  }

  /** Our files are listed one by one as well, since each may be a link to somewhere else. */
  #takeBearings(): Bearings {
    const home = this.real(this.#protectedPaths.home);
    const files = [...OUR_FILES.map((name) => join(home, name)), ...this.#protectedPaths.alsoPrivate];
    return { home, userHome: this.real(this.#protectedPaths.userHome), files: files.map((path) => this.real(path)) };
  }

  #gitAsFirstSeen(): { control: readonly string[]; folders: readonly string[] } {
    return this.#git ??= { control: this.#gitControl(), folders: [this.absolute(".git"), this.real(".git")] };
  }

  #gitControl(): string[] {
    return WORKSPACE_GIT_CONTROL.map((path) => this.real(path));
  }
}
