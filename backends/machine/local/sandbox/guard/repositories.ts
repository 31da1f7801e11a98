/** Finds the git repositories that a workspace's commands use, and the files in them that decide what git runs. */

import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../../../../../runtime/lib/paths.ts";
import { entriesOf, lstat } from "../plan.ts";
import { hooksPathsIn } from "./git_config.ts";
import { realPath, saveFile, textOf } from "./saved_file.ts";

/** A workspace is searched for repositories one level down, unless it has more folders than this. */
const MAX_SUBFOLDERS = 500;
const MAX_MODULE_DEPTH = 8;

const GIT_FOLDER_POINTER = /^gitdir: (.*)/;
const FIRST_LINE = /^(.*)/;
const HOOK_NAME = /^(pre|post|prepare|commit|applypatch|proc|reference|push|sendemail|fsmonitor|p4)-[\w-]+$|^update$/;

/** Whether commands can write a real path. A link that a command has made must not lead the guard to any other. */
export type IsWritable = (path: string) => boolean;

export interface Repository {
  /** The `.git` folder, or what stands for it. */
  folder: string;
  /** The workspace, or its subfolder, that the repository was found from. */
  workTree: string;
}

/**
 * The git folder that a workspace uses but does not contain, if it is a subfolder of a repository, a submodule or a
 * linked worktree. Commands can write a `.git` file, so what one names counts only if that folder confirms it.
 */
export function outerGitFolder(workspace: string, userHome: string): string | undefined {
  for (let folder = workspace; !isWithin(userHome, folder); folder = dirname(folder)) {
    const path = join(folder, ".git");
    if (isGitFolder(path)) return folder === workspace ? undefined : path;

    const named = namedBy(path, GIT_FOLDER_POINTER);
    if (named === undefined) continue;

    const main = dirname(dirname(named));
    const isLinkedWorktree = namedBy(join(named, "gitdir"), FIRST_LINE) === path && isGitFolder(main);
    if (isLinkedWorktree) return isWithin(main, workspace) ? undefined : main;

    const superproject = outerGitFolder(dirname(folder), userHome) ?? join(dirname(folder), ".git");
    return isWithin(named, join(superproject, "modules")) && isGitFolder(named) ? named : undefined;
  }
  return undefined;
}

/** The repositories of the workspace and of its subfolders, with their submodules and worktrees. */
export function repositoriesIn(workspace: string, outer: string | undefined, isWritable: IsWritable): Repository[] {
  const subfolders = entriesOf(workspace, ({ isFile }) => !isFile);
  const found = new Map<string, Repository>();

  function add(folder: string | undefined, workTree: string): void {
    if (folder === undefined || found.has(folder) || !isWritable(folder)) return;

    found.set(folder, { folder, workTree });
    add(namedBy(join(folder, "commondir"), FIRST_LINE), workTree);

    const inner = [...entriesOf(join(folder, "worktrees")), ...modulesIn(join(folder, "modules"))];
    for (const path of inner) add(realPath(path), workTree);
  }

  add(outer, workspace);
  for (const workTree of [workspace, ...subfolders.length <= MAX_SUBFOLDERS ? subfolders : []]) {
    const path = join(workTree, ".git");
    if (existsSync(path)) add(namedBy(path, GIT_FOLDER_POINTER) ?? realPath(path), workTree);
  }
  return [...found.values()];
}

export function configsOf({ folder }: Repository): string[] {
  return [join(folder, "config"), join(folder, "config.worktree")];
}

/** The real folders that git takes this repository's hooks from. */
export function hookFoldersOf({ folder, workTree }: Repository, isWritable: IsWritable): string[] {
  const config = saveFile(join(folder, "config"));
  const configured = hooksPathsIn(config ? textOf(config) : "").map((path) => resolve(workTree, path));

  // Husky's hooks, in `_`, run the files of the same names in the folder above.
  const delegated = configured.filter((path) => basename(path) === "_").map(dirname);
  return [join(folder, "hooks"), ...configured, ...delegated].flatMap((path) => realPath(path) ?? []).filter(
    isWritable,
  );
}

export function hooksIn(folder: string): string[] {
  const hasOnlyHooks = /\/(\.git\/hooks|\.githooks|\.husky(\/_)?)$/.test(folder);

  return entriesOf(folder).filter((path) => {
    const name = basename(path);
    return HOOK_NAME.test(name) || (hasOnlyHooks && /^[\w-]+(\.sh)?$/.test(name) && !lstat(path)?.isDirectory());
  });
}

/** A submodule's git folder has the submodule's path, which may have several parts. */
function modulesIn(folder: string, depth = 0): string[] {
  if (depth === MAX_MODULE_DEPTH) return [];

  return entriesOf(folder).flatMap((path) => {
    if (lstat(join(path, "HEAD"))) return [path];
    return lstat(path)?.isDirectory() ? modulesIn(path, depth + 1) : [];
  });
}

/** The real path that a file names. */
function namedBy(path: string, pointer: RegExp): string | undefined {
  const real = realPath(path);
  const file = real !== undefined && lstat(real)?.isFile() ? saveFile(real) : undefined;
  const target = file && pointer.exec(textOf(file))?.[1];
  return target ? realPath(resolve(dirname(path), target)) : undefined;
}

function isGitFolder(path: string): boolean {
  return lstat(path)?.isDirectory() === true && ["HEAD", "objects"].every((name) => lstat(join(path, name)));
}
