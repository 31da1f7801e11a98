import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../lib/paths.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { Scope } from "../tool/scope.ts";
import type { PathAccess } from "../tool/tool.ts";

/** Where a scope keeps the entries that it has made in a folder for temporary files, so that a resumed run has them too. */
export const OWN_TEMPORARY = "temporary";

/** A command or its output is searched for no more paths than this. */
const MAX_MENTIONS = 100;

/** Files' times move in steps, and so can be a little behind the clock. */
const CLOCK_TICK_MS = 10;

/** `addOwnedTempPaths` is within an entry that the scope has made. `free` is within one that nobody has. */
export type Ownership = "own" | "free" | "other";

/** Everyone shares `/tmp`. A scope may use what it makes there unasked, and asks about the rest. */
export class TemporaryPaths {
  readonly #localRoots: readonly string[];
  readonly #realRoots: readonly string[];

  /** `folder` is the user's `TMPDIR`. */
  constructor(folder: string | undefined, realPath: (path: string) => string) {
    const spelled = [...folder?.startsWith("/") ? [join(folder, ".")] : [], "/tmp"].filter((path) => path !== "/");

    this.#realRoots = spelled.flatMap((path) => {
      try {
        return realPath(path);
      } catch {
        return [];
      }
    }).filter((path) => exists(path));
    this.#localRoots = [...new Set([...this.#realRoots, ...spelled])];
  }

  /** The first is the one to use. */
  rootsAt(machine: MachineInfo | undefined): readonly string[] {
    return machine?.remote ? ["/tmp"] : this.#localRoots;
  }

  /** Whose a real path is. Writing to a free one makes it the scope's. `machine` is absent for this machine. */
  async claim(
    scope: Scope,
    { path, access }: PathAccess,
    machine: MachineInfo | undefined,
    signal: AbortSignal,
  ): Promise<Ownership> {
    const root = this.rootsAt(machine).find((root) => path !== root && isWithin(path, root));
    if (root === undefined) return "other";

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

  /** What a command names there, and is not there yet, is taken to be its work. */
  async claimNamed(
    scope: Scope,
    command: string,
    machine: MachineInfo | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    for (const path of this.#mentionedIn(command, machine)) {
      await this.claim(scope, { path, access: "write" }, machine, signal);
    }
  }

  /** So is what it names in its output, as `mktemp` does, if that was made while it ran. */
  claimPrinted(scope: Scope, output: string, startedAt: number): void {
    const isNew = (path: string) => {
      const { birthtimeMs = 0, uid } = lstatSync(path, { throwIfNoEntry: false }) ?? {};
      return birthtimeMs > startedAt - CLOCK_TICK_MS && uid === Deno.uid();
    };
    if (!scope.machine.remote) addOwnedTempPaths(scope, this.#mentionedIn(output, undefined).filter(isNew));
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
