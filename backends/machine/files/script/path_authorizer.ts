import { basename, dirname, isAbsolute, join, normalize, resolve } from "node:path";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import type { AccessedPath, FileAccess, FileGrant } from "../../../../runtime/policy/file_access.ts";
import { ignoreErrno, isFolder, lstatIfPresent, type Posix, PosixError } from "../posix/posix.ts";

/** Past this many, the cache of policy decisions is cleared. */
const MAX_REMEMBERED = 100_000;

export const HAS_DOTS = /\/\.\.?(\/|$)/;
export const ENDS_IN_DOTS = /\/\.\.?\/*$/;

/** These paths would expose the file process's own memory, and the host's environment. */
const PROCESS_FILES = /^\/proc\/\d+(\/|$)/;

interface AuthorizerOptions {
  posix: Posix;
  /**
   * These paths and their parents can be looked at without a policy check, since resolving any path passes through
   * them.
   */
  openPaths: readonly string[];
  /** Whether the files are on this machine, so that Deno's permissions apply. */
  isLocal: boolean;
  /** Rejects with a `ToolError` if the policy refuses. */
  judge(access: FileAccess): Promise<FileGrant>;
}

/** How an operation treats a link in a path's last part: it follows it, stops at it, or changes the folder's entry. */
export type LastPart = "follow" | "link" | "entry";

/** The policy action for each way in which an operation uses a path. `open` is for reading only. */
const ACTIONS = { look: "read", open: "read", list: "list", write: "write", edit: "edit", remove: "write" } as const;
type Use = keyof typeof ACTIONS;

/** Resolves a script's paths, and asks the policy about the first use of each. The decision is cached for the run. */
export class PathAuthorizer {
  readonly #options: AuthorizerOptions;
  readonly #allowed = new Set<string>();
  readonly #knownFolders = new Set<string>();
  readonly #treesToRemove = new Set<string>();

  constructor(options: AuthorizerOptions) {
    this.#options = options;
    for (const path of options.openPaths) this.#know(path);
  }

  /** Returns the real path, or throws if the policy denies this use. */
  async path(use: Use, path: string, last: LastPart): Promise<string> {
    while (true) {
      const found = await this.resolve(path, last);
      const real = realOf(found);

      // A link may have moved during the policy check, which can include waiting for an approval.
      const wasAsked = !await this.#needsNoCheck(use, real) && await this.require({ action: ACTIONS[use], ...found });
      if (wasAsked && this.#options.isLocal && realOf(await this.resolve(path, last)) !== real) continue;

      await this.checkSpelling(path, real);
      return real;
    }
  }

  /** Throws unless the policy allows the access. Returns false if the decision was cached. */
  async require(access: FileAccess): Promise<boolean> {
    const key = keyOf(access);
    if (this.#allowed.has(key)) return false;
    if (PROCESS_FILES.test(realOf(access))) throw new ToolError("denied", "A script cannot look into processes.");

    const { isExtra, isOnce } = await this.#options.judge(access);
    if (!isExtra && this.#options.isLocal) checkDenoPermission(access);

    if (access.action === "remove_tree" || access.action === "remove_own") this.#treesToRemove.add(realOf(access));
    else if (!isOnce) this.#remember(access, key);
    return true;
  }

  async resolve(path: string, last: LastPart): Promise<AccessedPath> {
    const { posix } = this.#options;
    const follows = last === "follow" || ENDS_IN_DOTS.test(path) || (last === "link" && path.endsWith("/"));
    const real = follows ? await posix.realPath(path) : join(await posix.realPath(dirname(path)), basename(path));

    // The host cannot resolve `..` or a name that is not UTF-8 as the system does, so it gets the real path.
    const spelled = path.includes("/..") || !path.isWellFormed() ? real : resolve(path);
    return { path: spelled, ...real !== spelled && { real }, ...!follows && { follow: false } };
  }

  /**
   * Fails as the system would for errors that resolving hides: a missing folder before `..`, or a slash after a file.
   */
  async checkSpelling(path: string, real: string): Promise<void> {
    const { posix } = this.#options;

    if (HAS_DOTS.test(path)) await posix.stat(`${dirname(path)}/.`);

    const stat = path.endsWith("/") ? await lstatIfPresent(posix, real) : undefined;
    if (stat && !isFolder(stat)) throw new PosixError("ENOTDIR");
  }

  async isKnownFolder(real: string): Promise<boolean> {
    return this.#knownFolders.has(real) && isFolder(await ignoreErrno("any", () => this.#options.posix.stat(real)));
  }

  /** SQLite keeps its own files beside a database. The policy's decision on the database covers them. */
  allowBesideDatabase(path: string, action: "read" | "edit"): void {
    for (const suffix of ["-journal", "-wal", "-shm"]) {
      this.#remember({ action, path: path + suffix });
    }
  }

  noteRemoved(real: string): void {
    this.#treesToRemove.delete(real);
  }

  async #needsNoCheck(use: Use, real: string): Promise<boolean> {
    if ((use === "look" || use === "open") && await this.isKnownFolder(real)) return true;
    if (use === "write" || use === "edit") return false;

    const isToBeRemoved = this.#treesToRemove.values().some((tree) => isWithin(real, tree));
    return isToBeRemoved && (use !== "open" || isFolder(await lstatIfPresent(this.#options.posix, real)));
  }

  #remember(access: FileAccess, key = keyOf(access)): void {
    if (this.#allowed.size > MAX_REMEMBERED) this.#allowed.clear();

    this.#allowed.add(key);
    for (const action of access.action === "edit" ? ["read", "write"] as const : []) {
      this.#allowed.add(keyOf({ ...access, action }));
    }
    this.#know(dirname(realOf(access)));
  }

  #know(folder: string): void {
    for (; !this.#knownFolders.has(folder); folder = dirname(folder)) this.#knownFolders.add(folder);
  }
}

export function realOf({ path, real = path }: AccessedPath): string {
  return real;
}

/**
 * The furthest path that a link at `path` could lead to. A name before `..` is ignored, since it may itself become a
 * link.
 */
export function reachOf(path: string, target: string): string {
  const names = target.split("/");
  const lastUp = names.lastIndexOf("..");
  const ups = names.filter((name) => name === "..");

  return normalize(join(isAbsolute(target) ? "/" : dirname(path), ...ups, ...names.slice(lastUp + 1)));
}

/** With no link on the way, following one or not makes no difference. */
function keyOf({ action, path, real, source, targets }: FileAccess): string {
  return source || targets ? JSON.stringify([action, path, real, source, targets]) : `${action}\0${path}\0${real}`;
}

/**
 * Deno cannot check calls into the C library, so its permissions are queried here, as a second line of defence behind
 * the policy.
 */
function checkDenoPermission(access: FileAccess): void {
  const name = access.action === "read" || access.action === "list" ? "read" : "write";

  for (const path of [access, ...access.source ? [access.source] : []].map(realOf)) {
    if (Deno.permissions.querySync({ name, path }).state === "granted") continue;
    throw new ToolError("denied", `The file process has no Deno permission to ${name} ${path}.`);
  }
}
