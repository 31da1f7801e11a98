import { basename, dirname, join, relative, resolve } from "node:path";
import { CREATED_WORKSPACES, WORKSPACES } from "../config/folders.ts";
import { expandHome, isWithin } from "../lib/paths.ts";
import type { Permissions } from "../process/permissions.ts";
import type { PathAccess } from "../tool/tool.ts";
import { accessRisk, writeRisk } from "./shell/risks/protected_paths.ts";
import type { Risk } from "./shell/risks/risk.ts";
import type { Verdict } from "./verdict.ts";

/** Talaria's own files in its home folder. They stay private even when the workspace is inside that folder. */
const PRIVATE_FILES = [
  ...["config.yaml", ".env", "auth.json", "store.db", "store.db-wal", "store.db-shm"],
  ...["hosts", "runs", "plugins", "memories", "skills", "homes", "owners", "rl"],
  ...["approved_packages", "wheel_hashes", "outputs"],
];

/** Files that make git run a program, or point it at others that do. Some file systems ignore case. */
const GIT_CONTROL = [
  /\/[^/]*\.git\/(.+\/)?(hooks(\/|$)|(config|config\.worktree|commondir)$)/i,
  /\/(\.git|\.gitconfig|\.config\/git\/config)$/i,
  /\/(\.githooks|\.husky)(\/|$)/i,
];
export const WORKSPACE_GIT_CONTROL = [".git/hooks", ".git/config"];

export interface ProtectedPaths {
  /** Talaria's home folder. */
  home: string;
  /** Talaria's other private paths: the config file and the cache, wherever they are. */
  alsoPrivate: readonly string[];
  /** The user's `TMPDIR`, if that is set. */
  temporaryFolder?: string;
  /** What `~` stands for. */
  userHome: string;
  /** Where a path leads once every link is followed. It need not exist. */
  realPath(path: string): string;
}

/** The protected paths, with their links followed. */
interface ResolvedPaths {
  home: string;
  userHome: string;
  /** The folder of the workspaces that Talaria makes. */
  workspaces: string;
  files: readonly string[];
}

export type AllowedPaths = Record<PathAccess["access"], readonly string[]>;

export interface PathVerdict extends Verdict {
  /** The real path that is asked about. */
  subject?: PathAccess;
  /** The path as it was given, made absolute, and where it leads. */
  resolved: [path: string, real: string];
  /** The access that the call needs beyond a tool process's default Deno permissions. */
  grants: PathAccess[];
}

/** Decides where tools in one workspace may read and write, both as verdicts and as Deno permissions. */
export class PathPolicy {
  readonly workspace: string;
  readonly #protectedPaths: ProtectedPaths;
  readonly #resolved: ResolvedPaths;
  readonly #allowed: AllowedPaths;
  readonly privatePaths: readonly string[];
  readonly #permissions = new Map<boolean, Permissions>();
  /** Cached on first use, so that the permissions derived from it never change. */
  #git?: { control: readonly string[]; folders: readonly string[] };

  /** Resolving the protected paths costs more than a run does, so they are reused from `parent` if one is given. */
  constructor(workspace: string, protectedPaths: ProtectedPaths, allowed: AllowedPaths, parent?: PathPolicy) {
    this.workspace = workspace;
    this.#protectedPaths = protectedPaths;
    this.#resolved = parent ? parent.#resolved : this.#resolveProtectedPaths();

    // Nothing opens other workspaces to one that a client has created.
    const { workspaces } = this.#resolved;
    const isCreated = isWithin(workspace, join(workspaces, CREATED_WORKSPACES));
    const isAllowable = (path: string) => !isCreated || !(isWithin(workspaces, path) || isWithin(path, workspaces));

    const real = (paths: readonly string[]) => paths.map((path) => this.real(path)).filter(isAllowable);
    this.#allowed = { read: real([...allowed.read, ...allowed.write]), write: real(allowed.write) };

    const { home, files } = this.#resolved;
    this.privatePaths = isWithin(workspace, home) ? files : [home, ...files.filter((path) => !isWithin(path, home))];
  }

  /** The real paths of `approval.allow_paths`. */
  get allowedPaths(): readonly string[] {
    return this.#allowed.read;
  }

  /** The real folder of the workspaces that Talaria makes, each of which has another owner. */
  get workspacesFolder(): string {
    return this.#resolved.workspaces;
  }

  /** The workspace's `.git`, and where that leads. */
  get gitFolders(): readonly string[] {
    return this.#cachedGitPaths().folders;
  }

  /** The most that a tool's process may hold without an approval. Each call returns the same object. */
  permissions({ safe }: { safe: boolean }): Permissions {
    return this.#permissions.getOrInsertComputed(safe, () => ({
      read: [this.workspace, ...this.#allowed.read].filter((path) => !this.#isPrivate(path)),
      write: safe ? [] : [this.workspace, ...this.#allowed.write].filter((path) => !this.#isPrivate(path)),
      denyRead: this.privatePaths,
      denyWrite: [...this.privatePaths, ...this.#cachedGitPaths().control],
      net: true,
      run: !safe,
      env: [],
    }));
  }

  judge({ path: given, access, follow = true }: PathAccess): PathVerdict {
    const { realPath } = this.#protectedPaths;
    const path = this.absolute(given);
    const entry = () => join(realPath(dirname(path)), basename(path));
    const real = follow ? realPath(path) : entry();

    const resolved: PathVerdict["resolved"] = [path, real];

    // Removing or replacing a link changes the folder that it is in, wherever it leads.
    const locations = access === "write" && follow ? [real, entry()] : [real];
    const doing = `It ${access}s ${path}${real === path ? "" : ` (really ${real})`}`;

    // Moving a folder would move the private files in it out of their protected paths.
    const holdsPrivate = access === "write" && this.privatePaths.some((ours) => isWithin(ours, real));
    if (holdsPrivate || locations.some((location) => this.#isPrivate(location))) {
      return {
        verdict: "deny",
        reason: `${doing}, which ${holdsPrivate ? "holds" : "is"} Talaria's own config, secrets or store.`,
        resolved,
        grants: [],
      };
    }

    // Deno checks a path as written, so that form is granted too.
    const grants = Array.from(new Set([path, ...locations]), (location) => ({ path: location, access }));
    const ask = (why: string, location: string): PathVerdict => {
      return { verdict: "ask", reason: `${doing}, ${why}.`, subject: { path: location, access }, resolved, grants };
    };

    const outside = locations.find((location) => !this.#isOpen(location, access));
    if (outside) return ask("outside the workspace", outside);
    if (access === "write" && this.#controlsGit(path, real)) return ask("a git hook or git config", real);

    const risk = this.#isListed(real, access) ? undefined : this.#homeRisk([path, ...locations], access);
    if (risk) return ask(`which ${risk.does}`, real);

    // A file that is allowed by name still needs a grant, because replacing it writes to its folder.
    const isCovered = access === "read" ? this.#isOpen(path, access) : this.#isPlainWrite(path, real);
    return { verdict: "allow", reason: "It stays where tools may work.", resolved, grants: isCovered ? [] : grants };
  }

  absolute(path: string): string {
    return resolve(this.workspace, expandHome(path, this.#protectedPaths.userHome));
  }

  /** Follows every link in the path. If that fails, it only makes the path absolute. */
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
      fromWorkspace: isWithin(path, this.workspace) ? relative(this.workspace, path) || "." : path,
      fromHome: isWithin(path, userHome) ? join("~", relative(userHome, path)) : path,
      fromRoot: path,
    };
  }

  /** Credentials and start-up files stay protected even when the workspace contains the user's home. */
  #homeRisk(locations: readonly string[], access: PathAccess["access"]): Risk | undefined {
    if (!isWithin(this.#resolved.userHome, this.workspace)) return undefined;

    const workspace = this.workspace;
    const location = {
      cwd: workspace,
      workspace,
      userHome: this.#resolved.userHome,
      privateFolder: this.#protectedPaths.home,
    };
    return locations.map((path) => (access === "write" ? writeRisk : accessRisk)(path, location)).find(Boolean);
  }

  #isListed(path: string, access: PathAccess["access"]): boolean {
    return this.#allowed[access].some((folder) => isWithin(path, folder));
  }

  #isOpen(path: string, access: PathAccess["access"]): boolean {
    return isWithin(path, this.workspace) || this.#isListed(path, access);
  }

  #isPlainWrite(path: string, real: string): boolean {
    return this.#isOpen(path, "write") && !this.#allowed.write.includes(real);
  }

  #isPrivate(path: string): boolean {
    const lowerCase = path.toLowerCase();
    const isIn = (folder: string) => isWithin(lowerCase, folder.toLowerCase());
    if (this.privatePaths.some(isIn)) return true;

    // The workspaces that Talaria makes lie side by side, and each has another owner.
    const { home } = this.#resolved;
    return !isWithin(path, this.workspace) && dirname(this.workspace) === join(home, WORKSPACES) && isIn(home);
  }

  #controlsGit(path: string, real: string): boolean {
    if (this.#allowed.write.includes(real)) return false;

    const inWorkspace = (location: string) =>
      isWithin(location, this.workspace) ? location.slice(dirname(this.workspace).length) : location;
    return GIT_CONTROL.some((pattern) => pattern.test(inWorkspace(path)) || pattern.test(inWorkspace(real))) ||
      this.#gitControl().some((control) => isWithin(real, control));
  }

  /** Talaria's files are resolved one by one, because each may be a link to somewhere else. */
  #resolveProtectedPaths(): ResolvedPaths {
    const home = this.real(this.#protectedPaths.home);
    const files = [...PRIVATE_FILES.map((name) => join(home, name)), ...this.#protectedPaths.alsoPrivate];
    const [userHome, workspaces] = [this.real(this.#protectedPaths.userHome), this.real(join(home, WORKSPACES))];
    return { home, userHome, workspaces, files: files.map((path) => this.real(path)) };
  }

  #cachedGitPaths(): { control: readonly string[]; folders: readonly string[] } {
    return this.#git ??= { control: this.#gitControl(), folders: [this.absolute(".git"), this.real(".git")] };
  }

  #gitControl(): string[] {
    return WORKSPACE_GIT_CONTROL.map((path) => this.real(path));
  }
}
