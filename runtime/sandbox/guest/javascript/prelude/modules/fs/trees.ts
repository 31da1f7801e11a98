/** Removes and copies whole folders. */

import type { Stat } from "../../../../../file_protocol.ts";
import { invalidType } from "../node_errors.ts";
import { resolve } from "../path.ts";
import { optionsOf, pathOf } from "./arguments.ts";
import { ERRORS } from "./constants.ts";
import { copyFile, isSameFile } from "./descriptors.ts";
import { childOf, chmod, entriesOf, MISSING, mkdir, parentOf, realpath, statOf, symlink, unlink } from "./paths.ts";
import { isFolder, isLink } from "./stats.ts";
import { callOn, unlessFailing } from "./system.ts";

interface CopyOptions {
  dereference: boolean;
  errorOnExist: boolean;
  filter(source: string, destination: string): unknown;
  preserveTimestamps: boolean;
  verbatimSymlinks: boolean;
}

/** It yields what the script's filter returned, and is given back the value of that. */
type Copying = Generator<unknown, void, unknown>;

export function rm(given: unknown, options?: unknown): void {
  const { recursive, force } = optionsOf(options);
  const path = pathOf(given);
  const stat = force ? unlessFailing(["ENOENT"], () => statOf(path, false)) : statOf(path, false);
  if (!stat) return;

  if (!isFolder(stat.mode)) return unlink(path);
  if (!recursive) throw refusal("rm", "ERR_FS_EISDIR", "EISDIR", "Path is a directory", "is a directory", path);

  // The policy is asked about the whole folder before any of it is removed.
  callOn({ syscall: "rm", path }, "permitRemoval");
  removeFolder(path);
}

export function rmdir(path: unknown, options?: unknown): void {
  if (optionsOf(options).recursive && isFolder(statOf(pathOf(path), false).mode)) rm(path, { recursive: true });
  else callOn({ syscall: "rmdir", path: pathOf(path) }, "rmdir");
}

/** It skips the checks of a script's paths, which would replace the bytes of a name that are not UTF-8. */
function removeFolder(path: string): void {
  for (const [name, type] of entriesOf(path)) {
    if (isFolder(type)) removeFolder(childOf(path, name));
    else callOn({ syscall: "unlink", path: childOf(path, name) }, "unlink");
  }
  callOn({ syscall: "rmdir", path }, "rmdir");
}

export function cp(source: unknown, destination: unknown, options?: unknown): void {
  const copying = copyTree(source, destination, options);

  for (let step = copying.next(); !step.done; step = copying.next(step.value)) {
    if (step.value instanceof Promise) throw invalidType("filter", "a function that returns a boolean", step.value);
  }
}

/** Unlike `cp`, it takes a filter that returns a promise. */
export async function cpAsync(source: unknown, destination: unknown, options?: unknown): Promise<void> {
  const copying = copyTree(source, destination, options);
  for (let step = copying.next(); !step.done;) step = copying.next(await step.value);
}

function* copyTree(source: unknown, destination: unknown, given: unknown): Copying {
  const options = { force: true, ...optionsOf<CopyOptions>(given) };
  const statOfEither = (path: string) => statOf(path, options.dereference === true);

  function* copy(from: string, to: string, isRoot: boolean): Copying {
    if (options.filter && !(yield options.filter(from, to))) return;

    const stat = statOfEither(from);
    const old = unlessFailing(MISSING, () => statOfEither(to));
    checkCopy(from, to, stat, old);
    if (isRoot && isFolder(stat.mode)) checkFolderCopy(from, to, options.recursive);
    if (isRoot && !old) mkdir(parentOf(to), { recursive: true });

    if (isLink(stat.mode)) return copyLink(from, to, old, options.verbatimSymlinks);
    if (!isFolder(stat.mode)) return copyOneFile(from, to, stat, old, options);

    if (!old) mkdir(to);
    for (const [name] of entriesOf(from)) yield* copy(childOf(from, name), childOf(to, name), false);
    if (!old) chmod(to, stat.mode);
  }

  yield* copy(pathOf(source, "src"), pathOf(destination, "dest"), true);
}

function copyOneFile(
  from: string,
  to: string,
  { atime, mtime }: Stat,
  old: Stat | undefined,
  { force, errorOnExist, preserveTimestamps }: Partial<CopyOptions> & { force?: boolean },
): void {
  if (old && !force && errorOnExist) {
    throw refusal("cp", "ERR_FS_CP_EEXIST", "EEXIST", "Target already exists", `${to} already exists`, to);
  }
  if (old && !force) return;

  if (old) unlink(to);
  copyFile(from, to);
  if (preserveTimestamps) callOn({ syscall: "utime", path: to }, "utime", atime, mtime, true);
}

function copyLink(from: string, to: string, old: Stat | undefined, isVerbatim?: boolean): void {
  const target = callOn({ syscall: "readlink", path: from }, "readlink");

  if (old && isLink(old.mode)) unlink(to);
  symlink(isVerbatim ? target : resolve(parentOf(from), target), to);
}

function checkCopy(from: string, to: string, stat: Stat, old: Stat | undefined): void {
  if (!old) return;
  if (isSameFile(stat, old)) throw invalidCopy("src and dest cannot be the same", to);
  if (isFolder(stat.mode) === isFolder(old.mode)) return;

  if (isFolder(stat.mode)) {
    const detail = `cannot overwrite non-directory ${to} with directory ${from}`;
    throw refusal(
      "cp",
      "ERR_FS_CP_DIR_TO_NON_DIR",
      "EISDIR",
      "Cannot overwrite non-directory with directory",
      detail,
      to,
    );
  }
  const detail = `cannot overwrite directory ${to} with non-directory ${from}`;
  throw refusal(
    "cp",
    "ERR_FS_CP_NON_DIR_TO_DIR",
    "ENOTDIR",
    "Cannot overwrite directory with non-directory",
    detail,
    to,
  );
}

function checkFolderCopy(from: string, to: string, isRecursive?: boolean): void {
  let existing = resolve(to);
  while (!unlessFailing(MISSING, () => statOf(existing, true))) existing = parentOf(existing);

  if (`${realpath(existing)}/`.startsWith(`${realpath(from)}/`)) {
    throw invalidCopy(`cannot copy ${from} to a subdirectory of self ${to}`, to);
  }
  if (!isRecursive) {
    throw refusal("cp", "ERR_FS_EISDIR", "EISDIR", "Path is a directory", `${from} is a directory (not copied)`, from);
  }
}

function invalidCopy(detail: string, path: string): Error {
  return refusal("cp", "ERR_FS_CP_EINVAL", "EINVAL", "Invalid src or dest", detail, path);
}

/** What Node throws when it will not try an operation. */
function refusal(syscall: string, code: string, errno: string, title: string, detail: string, path: string): Error {
  const error = new Error(`${title}: ${syscall} returned ${errno} (${detail}) ${path}`);
  return Object.assign(error, { name: "SystemError", code, errno: ERRORS[errno]![0], syscall, path });
}
