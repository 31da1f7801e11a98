import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../lib/paths.ts";
import { privateRoots } from "../process/private_folders.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { Scope } from "../tool/scope.ts";
import type { PathAccess } from "../tool/tool.ts";

/**
 * The key in a scope's state for the temporary entries that it created. State is saved, so a resumed run keeps them.
 */
export const OWN_TEMPORARY = "temporary";

/** A command or its output is searched for no more paths than this. */
const MAX_MENTIONS = 100;

/** File timestamps are coarse, so they can be slightly behind the clock. */
const CLOCK_TICK_MS = 10;

/** `own` is inside an entry that the scope created. `free` is inside one that does not exist yet. */
export type Ownership = "own" | "free" | "other";

/** `/tmp` is shared, so a scope may use only what it created there without asking. */
export class TemporaryPaths {
  readonly #localRoots: readonly string[];
  readonly #realRoots: readonly string[];
  readonly #privateRoots = privateRoots();

  /** `folder` is the user's `TMPDIR`. */
  constructor(folder: string | undefined, realPath: (path: string) => string) {
    const written = [...folder?.startsWith("/") ? [join(folder, ".")] : [], "/tmp"].filter((path) => path !== "/");

    this.#realRoots = written.flatMap((path) => {
      try {
        return realPath(path);
      } catch {
        return [];
      }
    }).filter((path) => exists(path));
    this.#localRoots = [...new Set([...this.#realRoots, ...written])];
  }

  /** The folders in which a scope may have temporary files. */
  rootsAt(machine: MachineInfo | undefined): readonly string[] {
    if (machine?.isolation) return [machine.isolation.temporaryFolder, machine.isolation.home];
    if (machine?.remote) return ["/tmp"];

    const own = [machine?.temporaryFolder, machine?.tmpdir].filter((folder) => folder !== undefined);
    return [...new Set(own), ...this.#localRoots];
  }

  /** Whether a real path on the host is among the temporary files of another owner, or of Talaria itself. */
  isOthers(path: string, { workspace, machine }: Pick<Scope, "workspace" | "machine">): boolean {
    const root = this.#privateRoots.find((root) => path !== root && isWithin(path, root));
    if (root === undefined) return false;

    // A workspace that contains the root does not open it.
    const own = [workspace, machine.temporaryFolder, machine.tmpdir, machine.isolation?.home];
    return !own.some((folder) => folder && isWithin(folder, root) && isWithin(path, folder));
  }

  /** Returns who owns a real path. Writing to a free path claims it for the scope. Omit `machine` for the host. */
  async claim(
    scope: Scope,
    { path, access }: PathAccess,
    machine: MachineInfo | undefined,
    signal: AbortSignal,
  ): Promise<Ownership> {
    const root = this.rootsAt(machine ?? hostOf(scope)).find((root) => path !== root && isWithin(path, root));
    if (root === undefined) return "other";
    if (machine?.isolation) return "own";

    const entry = join(root, path.slice(root.length).split("/")[1]!);
    const key = machine?.remote ? `${machine.backend}:${entry}` : entry;
    if (ownedTempPaths(scope).includes(key)) return "own";

    // A name that is not UTF-8 cannot be looked up from here.
    if (!entry.isWellFormed() || (machine?.remote ? await machine.remote.exists(entry, signal) : exists(entry))) {
      return "other";
    }
    if (access === "read") return "free";

    addOwnedTempPaths(scope, [key]);
    return "own";
  }

  /** Claims the temporary paths that a command names and that do not exist yet, assuming that it will create them. */
  async claimNamed(
    scope: Scope,
    command: string,
    machine: MachineInfo | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    for (const path of this.#mentionedIn(command, machine ?? hostOf(scope))) {
      await this.claim(scope, { path, access: "write" }, machine, signal);
    }
  }

  /** Claims the temporary paths that a command printed, as `mktemp` does, if they were created while it ran. */
  claimPrinted(scope: Scope, output: string, startedAt: number): void {
    const isNew = (path: string) => {
      const { birthtimeMs = 0, uid } = lstatSync(path, { throwIfNoEntry: false }) ?? {};
      return birthtimeMs > startedAt - CLOCK_TICK_MS && uid === Deno.uid();
    };
    if (hostOf(scope)) addOwnedTempPaths(scope, this.#mentionedIn(output, scope.machine).filter(isNew));
  }

  #mentionedIn(text: string, machine: MachineInfo | undefined): string[] {
    const entries = this.rootsAt(machine).filter((root) => text.includes(`${root}/`)).flatMap((root) => {
      const real = machine?.remote || this.#realRoots.includes(root) ? root : Deno.realPathSync(root);
      const pattern = new RegExp(`(?<![\\w./-])${RegExp.escape(root)}/([\\p{L}\\p{N}_.,+@%=-]{1,200})`, "gu");
      return [...text.matchAll(pattern).take(MAX_MENTIONS).map(([, name]) => join(real, name!))];
    });
    return [...new Set(entries)];
  }
}

/** Where Talaria puts the temporary files of a machine's owner. */
export function temporaryFolderOf(machine: MachineInfo): string | undefined {
  return machine.remote ? "/tmp" : machine.temporaryFolder;
}

/** The scope's machine, if that sees the host's files as they are. */
function hostOf({ machine }: Scope): MachineInfo | undefined {
  return machine.remote || machine.isolation ? undefined : machine;
}

export function ownedTempPaths(scope: Scope): readonly string[] {
  return scope.state.get(OWN_TEMPORARY) as string[] | undefined ?? [];
}

export function addOwnedTempPaths(scope: Scope, entries: readonly string[]): void {
  if (entries.length > 0) scope.state.set(OWN_TEMPORARY, [...new Set([...ownedTempPaths(scope), ...entries])]);
}

function exists(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return true;
  }
}
