/**
 * Takes back the changes that the kernel cannot block. Git must be able to rewrite `.git/config`, a hook can be added to
 * a repository that has no mount of its own, and a start-up file that does not exist yet cannot be mounted over.
 */

import { Buffer } from "node:buffer";
import { basename, dirname, join, resolve } from "node:path";
import { messageOf } from "../../../../runtime/lib/errors.ts";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import { entriesOf, lstat } from "./plan.ts";

/** A workspace is searched for repositories one level down, unless it has more entries than this. */
const MAX_ENTRIES = 500;
const MAX_FILE_BYTES = 1024 * 1024;

/** Settings that name no program and no other config. A section's subsection is left out. */
const HARMLESS_SETTING = new RegExp(
  `^(${
    [
      "(user|branch|pull|push|fetch|init|color|advice|gc|rebase|rerere|status|log|index|pack|feature|maintenance)\\.[\\w-]+",
      "core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|" +
      "safecrlf|eol|quotepath|longpaths|sparsecheckout|sparsecheckoutcone|worktree|commentchar|whitespace)",
      "remote\\.(url|pushurl|fetch|push|tagopt|mirror|prune|promisor|partialclonefilter|pushdefault|gh-resolved)",
      "submodule\\.(url|active|branch|recurse)",
      "extensions\\.(objectformat|refstorage|partialclone|worktreeconfig|relativeworktrees)",
      "(commit|tag)\\.(gpgsign|verbose)|merge\\.(ff|conflictstyle)|diff\\.(renames|algorithm)|lfs\\.repositoryformatversion",
    ].join("|")
  })$`,
  "i",
);
const SECTION = /^\s*\[([\w-]+)(?:\s+"(?:[^"\\]|\\.)*")?\]\s*$/;
const SETTING = /^\s*([a-z][\w-]*)\s*(?:=[^\n]*)?$/i;

interface Saved {
  /** Base64, or `link TARGET`. */
  content: string;
  mode: number;
}

/** The guarded files of one workspace at one moment. */
export class GuardSnapshot {
  readonly #find: () => string[];
  readonly #saved = new Map<string, Saved>();

  /** `absent` are paths that must not appear. `isMounted` tells the hook folders that need no guard. */
  constructor(workspace: string, absent: readonly string[], isMounted: (path: string) => boolean) {
    this.#find = () => [
      ...repositoriesIn(workspace).flatMap((folder) => controlFilesOf(folder, workspace, isMounted)),
      ...absent.flatMap((path) => lstat(path)?.isDirectory() ? entriesOf(path) : [path]),
    ];

    for (const path of this.#find()) {
      const saved = save(path);
      if (saved) this.#saved.set(path, saved);
    }
  }

  /** Renames each file that has since been given something new to run, and puts back the old one. It says what it did. */
  revert(): string[] {
    const offending = this.#find().flatMap((path) => {
      const now = save(path);
      return now && this.#isOffending(path, now) ? [{ path, now }] : [];
    });

    return offending.map(({ path, now }) => {
      const keptAt = unusedName(`${path}.rejected`);
      const old = this.#saved.get(path);
      const change = `a change to ${path}, which could run code outside it`;

      try {
        // The command may have made the folder read-only, to keep its change in place.
        Deno.chmodSync(dirname(path), lstat(dirname(path))!.mode & 0o7777 | 0o700);
        Deno.renameSync(path, keptAt);

        if (old) restore(path, old);
        else if (isConfig(path)) Deno.writeTextFileSync(path, harmlessPart(textOf(now)), { createNew: true });
        return `The sandbox took back ${change}. The new version is at ${keptAt}.`;
      } catch (error) {
        return `The sandbox could not take back ${change}: ${messageOf(error)}. Check that file.`;
      }
    });
  }

  /** What any guarded file held before is not new, so a repository can be moved or copied. */
  #isOffending(path: string, now: Saved): boolean {
    const earlier = [...this.#saved].filter(([other]) => basename(other) === basename(path)).map(([, saved]) => saved);
    if (earlier.some(({ content, mode }) => content === now.content && mode === now.mode)) return false;
    if (!isConfig(path)) return true;

    const known = new Set(earlier.flatMap((saved) => riskySettings(textOf(saved))));
    return riskySettings(textOf(now)).some((setting) => !known.has(setting));
  }
}

/** The git folders of the workspace and of its subfolders, with those of their submodules and worktrees. */
function repositoriesIn(workspace: string): string[] {
  const entries = entriesOf(workspace);
  const folders = [workspace, ...entries.length <= MAX_ENTRIES ? entries : []];

  const named = folders.flatMap((folder) => follow(join(folder, ".git"), /^gitdir: (.*)/, workspace));
  const shared = named.flatMap((folder) => follow(join(folder, "commondir"), /^(.*)/, workspace));
  const nested = named.flatMap((folder) => ["modules", "worktrees"].flatMap((name) => entriesOf(join(folder, name))));
  return [...new Set([...named, ...shared, ...nested.flatMap((folder) => realInside(folder, workspace))])];
}

/** The folder at a path, or the one that a file there names. */
function follow(path: string, pointer: RegExp, workspace: string): string[] {
  return realInside(path, workspace).flatMap((real) => {
    const saved = lstat(real)?.isFile() ? save(real) : undefined;
    return saved ? realInside(resolve(dirname(path), pointer.exec(textOf(saved))?.[1] ?? "."), workspace) : [real];
  });
}

/** A link that a command has made must not lead the guard to files outside the workspace. */
function realInside(path: string, workspace: string): string[] {
  try {
    return lstat(path) ? [Deno.realPathSync(path)].filter((real) => isWithin(real, workspace)) : [];
  } catch {
    return [];
  }
}

function controlFilesOf(folder: string, workspace: string, isMounted: (path: string) => boolean): string[] {
  const hookFolders = realInside(join(folder, "hooks"), workspace).filter((path) => !isMounted(path));

  // Git runs no hook whose name has a dot, such as its own samples.
  const hooks = hookFolders.flatMap(entriesOf).filter((path) => !basename(path).includes("."));
  return [join(folder, "config"), join(folder, "config.worktree"), ...hooks];
}

function isConfig(path: string): boolean {
  return /^config(\.worktree)?$/.test(basename(path));
}

/** Each logical line of a git config, and whether it is harmless. What is not understood is not. */
function* linesOf(config: string): Generator<{ line: string; section: string; isHarmless: boolean }> {
  let [section, name] = ["", ""];

  for (const line of config.split(/(?<!\\\r?)\n/)) {
    const header = SECTION.exec(line);
    if (header) [section, name] = [line.trim(), header[1]!];

    const key = SETTING.exec(line.trimEnd())?.[1];
    const isBlank = /^\s*([#;][^\n]*)?$/.test(line);
    const isPlainSetting = key !== undefined && HARMLESS_SETTING.test(`${name}.${key}`) && !line.includes("::");
    yield { line, section, isHarmless: header !== null || isBlank || isPlainSetting };
  }
}

function riskySettings(config: string): string[] {
  return [...linesOf(config)].filter((each) => !each.isHarmless).map(({ section, line }) => `${section}${line.trim()}`);
}

function harmlessPart(config: string): string {
  return [...linesOf(config)].filter(({ isHarmless }) => isHarmless).map(({ line }) => line).join("\n");
}

function save(path: string): Saved | undefined {
  const stat = lstat(path);
  if (!stat || path.includes(".rejected")) return undefined;

  try {
    if (stat.isSymbolicLink()) return { content: `link ${Deno.readLinkSync(path)}`, mode: 0 };
    const isReadable = stat.isFile() && stat.size <= MAX_FILE_BYTES;
    return { content: isReadable ? Deno.readFileSync(path).toBase64() : `inode ${stat.ino}`, mode: stat.mode };
  } catch {
    return { content: `inode ${stat.ino}`, mode: stat.mode };
  }
}

/** Anything but a plain file reads as a line that is not understood. */
function textOf({ content }: Saved): string {
  return content.includes(" ") ? `? ${content}` : Buffer.from(content, "base64").toString();
}

function restore(path: string, { content, mode }: Saved): void {
  if (content.startsWith("link ")) Deno.symlinkSync(content.slice("link ".length), path);
  if (content.includes(" ")) return;

  Deno.writeFileSync(path, Uint8Array.fromBase64(content), { createNew: true, mode: mode & 0o7777 });
}

function unusedName(path: string, attempt = 1): string {
  const name = attempt === 1 ? path : `${path}-${attempt}`;
  return lstat(name) ? unusedName(path, attempt + 1) : name;
}
