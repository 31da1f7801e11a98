/** The functions of `fs` that take a path, and open no file. Each is named as its `Sync` form is. */

import type { FolderEntry, Stat } from "../../../../../file_protocol.ts";
import { callPlatform } from "../../call_platform.ts";
import type { Buffer } from "../../node/buffer.ts";
import { process } from "../../node/process.ts";
import { checkInteger } from "../node_errors.ts";
import { encodeName, modeOf, optionsOf, ownerOf, pathOf, timeOf } from "./arguments.ts";
import { statOfDevice } from "./descriptors.ts";
import { Dirent, isFolder, isLink, Stats } from "./stats.ts";
import { absolute, call, callOn, isSystemError, MAX_PATH_LENGTH, systemError, unlessFailing } from "./system.ts";

type Name = string | Buffer;

export const MISSING = ["ENOENT", "ENOTDIR"];

const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

const on = (syscall: string, path: unknown) => ({ syscall, path: pathOf(path) });

export function childOf(folder: string, name: string): string {
  return folder === "" || folder.endsWith("/") ? folder + name : `${folder}/${name}`;
}

export function parentOf(path: string): string {
  return path.replace(/[^/]*\/*$/, "").replace(/(?<=.)\/+$/, "") || (path.startsWith("/") ? "/" : ".");
}

export function statOf(path: string, follow: boolean): Stat {
  return statOfDevice(path) ?? callOn({ syscall: follow ? "stat" : "lstat", path }, "stat", follow);
}

/** It follows links. */
export function leadsToFolder(path: string): boolean {
  return unlessFailing([], () => isFolder(statOf(path, true).mode)) === true;
}

/** In the order of their names, as in Node. */
export function entriesOf(path: string, syscall = "scandir"): FolderEntry[] {
  return callOn({ syscall, path }, "list").sort((a, b) => a[0] < b[0] ? -1 : 1);
}

export function enterFolder(path: unknown): string {
  const context = { syscall: "chdir", path: process.cwd(), dest: pathOf(path, "directory") };
  return call(context, "enter", absolute(context.dest, context));
}

/** As in POSIX, the mask can be read only by setting it. */
export function umask(mask?: unknown): number {
  const before = call({ syscall: "umask" }, "umask", modeOf(mask, 0o077) & 0o777);
  if (mask === undefined) call({ syscall: "umask" }, "umask", before);
  return before;
}

function statsOf(path: unknown, given: unknown, follow: boolean): Stats | undefined {
  const options = optionsOf(given);
  const read = () => new Stats(statOf(pathOf(path), follow), options);
  return options.throwIfNoEntry === false ? unlessFailing(MISSING, read) : read();
}

export const stat = (path: unknown, options?: unknown): Stats | undefined => statsOf(path, options, true);
export const lstat = (path: unknown, options?: unknown): Stats | undefined => statsOf(path, options, false);

export function statfs(path: unknown, options?: unknown): object {
  const { blockSize, blocks, freeBlocks, availableBlocks, files, freeFiles } = callOn(on("statfs", path), "statfs");
  const fields = { bsize: blockSize, blocks, bfree: freeBlocks, bavail: availableBlocks, files, ffree: freeFiles };
  const convert = optionsOf(options).bigint ? BigInt : Number;
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, convert(value)]));
}

export function access(path: unknown, mode?: number): void {
  const context = on("access", path);
  if (!statOfDevice(context.path)) callOn(context, "access", checkInteger("mode", mode ?? 0, 0, 7));
}

export function exists(path: unknown): boolean {
  try {
    access(path);
    return true;
  } catch (error) {
    if (error instanceof TypeError || isSystemError(error)) return false;
    throw error;
  }
}

export function readdir(path: unknown, given?: unknown, syscall?: string): (Name | Dirent)[] {
  const options = optionsOf(given);
  const found: (Name | Dirent)[] = [];
  const folders = [{ folder: pathOf(path), prefix: "" }];

  for (const { folder, prefix } of folders) {
    for (const [name, type] of entriesOf(folder, syscall)) {
      const relative = childOf(prefix, name);
      found.push(
        options.withFileTypes ? new Dirent(encodeName(name, options), type, folder) : encodeName(relative, options),
      );
      if (!options.recursive) continue;

      // Node follows a link to a folder only if it is not asked for types.
      const child = childOf(folder, name).replace(/^(\.\/+)+/, "");
      const descends = isFolder(type) || isLink(type) && !options.withFileTypes && leadsToFolder(child);
      if (descends) folders.push({ folder: child, prefix: relative });
    }
  }
  return found;
}

/** With `recursive`, it returns the first folder that it had to make. */
export function mkdir(path: unknown, given?: unknown): string | undefined {
  const options = typeof given === "object" ? optionsOf(given) : { mode: given };
  const context = on("mkdir", path);
  const mode = modeOf(options.mode, 0o777);
  const make = (folder: string) => void call(context, "mkdir", absolute(folder, context), mode);
  if (!options.recursive) return make(context.path);

  function makeWithParents(folder: string): string | undefined {
    try {
      make(folder);
      return folder;
    } catch (error) {
      if (!isSystemError(error)) throw error;
      if (error.code !== "ENOENT" && leadsToFolder(folder)) return undefined;
      if (error.code !== "ENOENT" || folder === "" || parentOf(folder) === folder) throw error;
    }

    const first = makeWithParents(parentOf(folder));
    unlessFailing(["EEXIST"], () => make(folder));
    return first ?? folder;
  }
  return makeWithParents(context.path);
}

export function mkdtemp(prefix: unknown, options?: unknown): Name {
  const start = pathOf(prefix, "prefix");
  const context = { syscall: "mkdtemp", path: `${start}XXXXXX` };

  while (true) {
    const ending = Array.from(callPlatform("randomBytes", 6), (byte) => NAME_CHARACTERS[byte % NAME_CHARACTERS.length]);
    const path = start + ending.join("");
    const made = unlessFailing(["EEXIST"], () => call(context, "mkdir", absolute(path, context), 0o700));
    if (made === null) return encodeName(path, optionsOf(options));
  }
}

export function unlink(path: unknown): void {
  callOn(on("unlink", path), "unlink");
}

export function rename(from: unknown, to: unknown): void {
  const context = { syscall: "rename", path: pathOf(from, "oldPath"), dest: pathOf(to, "newPath") };
  callOn(context, "rename", absolute(context.dest, context));
}

export function link(existing: unknown, path: unknown): void {
  const context = { syscall: "link", path: pathOf(existing, "existingPath"), dest: pathOf(path, "newPath") };
  callOn(context, "link", absolute(context.dest, context), false);
}

export function symlink(target: unknown, path: unknown): void {
  const context = { syscall: "symlink", path: pathOf(target, "target"), dest: pathOf(path) };
  if (context.path.length > MAX_PATH_LENGTH) throw systemError("ENAMETOOLONG", context);
  call(context, "symlink", context.path, absolute(context.dest, context));
}

export function readlink(path: unknown, options?: unknown): Name {
  return encodeName(callOn(on("readlink", path), "readlink"), optionsOf(options));
}

export function realpath(given: unknown, options?: unknown): Name {
  const context = { syscall: "realpath", path: pathOf(given) || "." };
  if (isFolder(callOn(context, "stat", true).mode)) return encodeName(callOn(context, "enter"), optionsOf(options));

  // The file process resolves only folders. The first `stat` has shown that these links come to an end.
  let path = absolute(context.path, context);
  while (isLink(call(context, "stat", path, false).mode)) {
    const target = call(context, "readlink", path);
    path = target.startsWith("/") ? target : childOf(parentOf(path), target);
  }
  const real = childOf(call(context, "enter", parentOf(path)), path.slice(path.lastIndexOf("/") + 1));
  return encodeName(real, optionsOf(options));
}

export function chmod(path: unknown, mode: unknown): void {
  callOn(on("chmod", path), "chmod", modeOf(mode), true);
}

export function chown(path: unknown, uid: unknown, gid: unknown): void {
  callOn(on("chown", path), "chown", ...ownerOf(uid, gid), true);
}

export function lchown(path: unknown, uid: unknown, gid: unknown): void {
  callOn(on("lchown", path), "chown", ...ownerOf(uid, gid), false);
}

export function utimes(path: unknown, atime: unknown, mtime: unknown): void {
  callOn(on("utime", path), "utime", timeOf(atime), timeOf(mtime), true);
}

export function lutimes(path: unknown, atime: unknown, mtime: unknown): void {
  callOn(on("lutime", path), "utime", timeOf(atime), timeOf(mtime), false);
}
