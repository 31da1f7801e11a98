/**
 * Takes back the changes that the kernel cannot block. Git must be able to rewrite `.git/config` and tracked hooks, a
 * hook can be added to a repository that has no mount of its own, and a start-up file that does not exist yet cannot be
 * mounted over.
 */

import { basename, dirname, join } from "node:path";
import { messageOf } from "../../../../../runtime/lib/errors.ts";
import { CLOCK_TICK_MS, entriesOf, lstat } from "../plan.ts";
import { riskySettings, withoutRisks } from "./git_config.ts";
import { configsOf, hookFoldersOf, hooksIn, type IsWritable, repositoriesIn } from "./repositories.ts";
import { realPath, restoreFile, type SavedFile, saveFile, textOf } from "./saved_file.ts";

/** Projects keep their hooks here. Such a folder is guarded even before git is told to use it. */
const TRACKED_HOOK_FOLDERS = [".githooks", ".husky"];

export interface GuardOptions {
  workspace: string;
  outerGitFolder?: string;
  /** Paths that must not appear. */
  absent: readonly string[];
  isWritable: IsWritable;
  /** Whether the kernel keeps a folder read-only, so that it needs no guard. */
  isMounted: (path: string) => boolean;
  /** The versions that earlier snapshots found. Each snapshot adds its own. */
  known: Set<string>;
}

interface Guarded {
  path: string;
  /** The git folder that it belongs to, unless it is tracked. */
  gitFolder?: string;
  /** Whether it belongs to a repository in a subfolder, which a command may have moved there from further down. */
  isNested?: boolean;
}

/** The guarded files of one workspace at one moment. */
export class GuardSnapshot {
  readonly #options: GuardOptions;
  readonly #takenAt = Date.now();
  readonly #trackedFolders: string[];
  readonly #saved = new Map<string, Guarded & SavedFile>();
  readonly #identities = new Map<string, string | undefined>();

  constructor(options: GuardOptions) {
    const { workspace, isWritable, known } = this.#options = options;
    this.#trackedFolders = TRACKED_HOOK_FOLDERS.flatMap((name) => realPath(join(workspace, name)) ?? [])
      .filter(isWritable);

    for (const guarded of this.#find()) {
      const { path, gitFolder } = guarded;
      if (gitFolder) this.#identities.getOrInsertComputed(gitFolder, identityOf);

      const file = saveFile(path);
      if (!file) continue;

      this.#saved.set(path, { ...guarded, ...file });
      for (const version of versionsOf(path, file)) known.add(version).add(keyOf(guarded, version));
    }
  }

  get paths(): string[] {
    return [...this.#saved.keys()];
  }

  /** Puts back each file that has since been given something new to run, and says what it did. */
  revert(): string[] {
    const all = new Map([...this.#saved.values(), ...this.#find()].map((guarded) => [guarded.path, guarded]));
    const offending = all.values().filter((guarded) => this.#isOffending(guarded));

    return Array.from(Map.groupBy(offending, ({ path }) => dirname(path)), ([folder, files]) => {
      const what = files.length === 1
        ? `a change to ${files[0]!.path}`
        : `changes to ${files.length} files in ${folder}`;
      const change = `${what}, which could run code outside it`;

      try {
        const [first, ...others] = files.flatMap((file) => this.#takeBack(file) ?? []);
        const kept = others.length > 0 ? " The new versions end in .rejected." : ` The new version is at ${first}.`;
        return `The sandbox took back ${change}.${first ? kept : ""}`;
      } catch (error) {
        return `The sandbox could not take back ${change}: ${messageOf(error)}. Check that folder.`;
      }
    });
  }

  #find(): Guarded[] {
    const { workspace, outerGitFolder, absent, isWritable, isMounted } = this.#options;

    const inRepositories = repositoriesIn(workspace, outerGitFolder, isWritable).flatMap((repository) => {
      const { folder, workTree } = repository;
      const hooks = hookFoldersOf(repository, isWritable).filter((path) => !isMounted(path)).flatMap(hooksIn);

      return [...configsOf(repository), ...hooks].map((path) => ({
        path,
        gitFolder: path.startsWith(`${folder}/`) ? folder : undefined,
        isNested: workTree !== workspace,
      }));
    });

    const others = [
      ...this.#trackedFolders.flatMap(hooksIn),
      ...absent.flatMap((path) => lstat(path)?.isDirectory() ? entriesOf(path) : [path]),
    ];
    return [...inRepositories, ...others.filter((path) => !path.includes(".rejected")).map((path) => ({ path }))];
  }

  #isOffending(guarded: Guarded): boolean {
    const { path, gitFolder, isNested } = guarded;
    const now = saveFile(path);
    const isOldRepository = gitFolder !== undefined && this.#identities.has(gitFolder);

    // A deleted hook comes back, unless git has a copy or the whole repository has gone.
    if (!now) {
      return isOldRepository && this.#saved.has(path) && !isConfig(path) && staysInPlace(path) &&
        this.#identities.get(gitFolder) === identityOf(gitFolder);
    }
    if (!staysInPlace(path)) return false;

    const isUntouched = now.changedAt < this.#takenAt - CLOCK_TICK_MS;
    if (isNested && isUntouched && !isOldRepository && !this.#saved.has(path)) return false;

    return !this.#isKnown(guarded, now);
  }

  #isKnown(guarded: Guarded, file: SavedFile): boolean {
    return versionsOf(guarded.path, file).every((version) => this.#options.known.has(keyOf(guarded, version)));
  }

  /** Gives the path at which it has kept the new version. */
  #takeBack(guarded: Guarded): string | undefined {
    const { path } = guarded;
    const [saved, now] = [this.#saved.get(path), saveFile(path)];
    const old = saved && this.#isKnown(guarded, saved) ? saved : undefined;
    const keptAt = now && unusedName(`${path}.rejected`);

    // The command may have made the folder read-only, to keep its change in place.
    const folder = lstat(dirname(path));
    if (folder) Deno.chmodSync(dirname(path), folder.mode & 0o7777 | 0o700);
    if (keptAt) Deno.renameSync(path, keptAt);

    const repaired = now && isConfig(path) ? this.#repairedConfig(guarded, now, old) : undefined;
    if (repaired !== undefined) Deno.writeTextFileSync(path, repaired, { createNew: true });
    else if (old) restoreFile(path, old);
    return keptAt;
  }

  /** The new config without what is newly risky. There is none if that would lose one of the old risky settings. */
  #repairedConfig(guarded: Guarded, now: SavedFile, old: SavedFile | undefined): string | undefined {
    const repaired = withoutRisks(textOf(now), (risk) => this.#options.known.has(keyOf(guarded, risk)));
    const kept = riskySettings(repaired);

    const isWhole = !old || riskySettings(textOf(old)).every((setting) => kept.includes(setting));
    return isWhole && !(old && now.content.includes(" ")) ? repaired : undefined;
  }
}

/** What a file could make git or a shell run. */
function versionsOf(path: string, file: SavedFile): string[] {
  return isConfig(path) ? riskySettings(textOf(file)) : [`${basename(path)} ${file.mode} ${file.content}`];
}

/**
 * A nested repository may take on what any guarded file has held, so that it can be moved or copied. Any other file may
 * only go back to an earlier version of its own, as it does in a checkout.
 */
function keyOf({ path, isNested }: Guarded, version: string): string {
  return isNested ? version : `${path} ${version}`;
}

function isConfig(path: string): boolean {
  return /^config(\.worktree)?$/.test(basename(path));
}

/** A command may have replaced one of a saved path's folders with a link, which the guard must not write through. */
function staysInPlace(path: string): boolean {
  const folder = dirname(path);
  return lstat(folder) ? realPath(folder) === folder : staysInPlace(folder);
}

/** An inode's number may be used again at once, but not with the same time of birth. */
function identityOf(path: string): string | undefined {
  const stat = lstat(path);
  return stat && `${stat.ino} ${stat.birthtimeMs}`;
}

function unusedName(path: string, attempt = 1): string {
  const name = attempt === 1 ? path : `${path}-${attempt}`;
  return lstat(name) ? unusedName(path, attempt + 1) : name;
}
