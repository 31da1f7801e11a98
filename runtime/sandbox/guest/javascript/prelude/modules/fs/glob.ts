/** `fs.glob`. It lists only the folders that a pattern can reach, and Node's own matcher tests the names in them. */

import type { FolderEntry } from "../../../../../file_protocol.ts";
import { callPlatform } from "../../call_platform.ts";
import { invalidType } from "../node_errors.ts";
import { exports as paths, resolve } from "../path.ts";
import { optionsOf, pathOf } from "./arguments.ts";
import { constants } from "./constants.ts";
import { childOf, entriesOf, parentOf, statOf } from "./paths.ts";
import { Dirent, isFolder, isLink } from "./stats.ts";
import { unlessFailing } from "./system.ts";

interface GlobOptions {
  cwd: unknown;
  exclude: string[] | ((entry: string | Dirent) => unknown);
}

const WILDCARD = /[*?[{(\\]/;

/** Braces with a choice between paths. The matcher expands those that are within one name. */
const CHOICE_OF_PATHS = /\{(?=[^{}]*\/)([^{}]*,[^{}]*)\}/;

export function glob(given: unknown, options?: unknown): (string | Dirent)[] {
  const { cwd, exclude, withFileTypes } = optionsOf<GlobOptions>(options);
  const root = cwd === undefined ? "." : pathOf(cwd, "cwd");
  const found = new Map<string, number>();

  const locate = (path: string) => path.startsWith("/") ? path : childOf(root, path);
  const entryOf = (path: string, type: number) =>
    withFileTypes ? new Dirent(path.slice(path.lastIndexOf("/") + 1), type, resolve(root, parentOf(path))) : path;

  const listings = new Map<string, FolderEntry[]>();
  function list(path: string): FolderEntry[] {
    if (!listings.has(path)) listings.set(path, unlessFailing([], () => entriesOf(locate(path))) ?? []);
    return listings.get(path)!;
  }

  function isExcluded(path: string, type: number): unknown {
    if (typeof exclude === "function") return exclude(entryOf(path, type));
    return exclude?.some((pattern) => paths.matchesGlob(path, pattern.replace(/^\.\//, "")));
  }

  function visit(path: string, type: number, [part, ...rest]: string[]): void {
    if (part === undefined) return void found.set(path || ".", type);
    if (part !== "**" && !isFolder(type) && !isLink(type)) return;
    if (part === "" || part === ".") return visit(path, type, rest);

    const enter = (name: string, type: number, parts: string[]) => {
      if (!isExcluded(childOf(path, name), type)) visit(childOf(path, name), type, parts);
    };

    if (part === "**") {
      visit(path, type, rest);
      for (const [name, childType] of isFolder(type) ? list(path) : []) {
        if (!name.startsWith(".") && (isFolder(childType) || rest.length === 0)) {
          enter(name, childType, [part, ...rest]);
        }
      }
    } else if (WILDCARD.test(part)) {
      const entries = list(path);
      const matches = callPlatform("matchNames", entries.map(([name]) => name), part);
      entries.forEach(([name, childType], at) => matches[at] && enter(name, childType, rest));
    } else {
      // A folder on the way is not looked at by itself, since the policy may allow only what is below it.
      const stat = () => statOf(locate(childOf(path, part)), false).mode & constants.S_IFMT;
      const childType = rest.some(Boolean) && rest[0] !== "**" ? constants.S_IFDIR : unlessFailing([], stat);
      if (childType !== undefined) enter(part, childType, rest);
    }
  }

  for (const pattern of [given].flat()) {
    if (typeof pattern !== "string") throw invalidType("patterns", "of type string", pattern);
    for (const each of expand(pathOf(pattern))) {
      visit(each.startsWith("/") ? "/" : "", constants.S_IFDIR, each.split("/"));
    }
  }
  return Array.from(found, ([path, type]) => entryOf(path, type));
}

function expand(pattern: string): string[] {
  const [, choices] = CHOICE_OF_PATHS.exec(pattern) ?? [];
  return choices?.split(",").flatMap((choice) => expand(pattern.replace(CHOICE_OF_PATHS, () => choice))) ?? [pattern];
}
