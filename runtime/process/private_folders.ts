/**
 * Temporary data that belongs to one owner lies below a private root, which every command sandbox hides. The root is
 * not in `/tmp` if that can be helped: Landlock alone cannot allow new entries in a folder that has something to hide.
 */

import { accessSync, constants, lstatSync } from "node:fs";
import { join } from "node:path";
import { ToolError, unlessThrown } from "../lib/errors.ts";
import { isWithin } from "../lib/paths.ts";

/** The folder of the library, the command line and the main token. */
export const OPERATOR_FOLDER = "operator";

const USUAL_BASE = "/var/tmp";

/** The real path of each place where a private root may be, in order of preference. None need exist. */
export function privateRoots(): string[] {
  return [...new Set([USUAL_BASE, Deno.env.get("TMPDIR"), "/tmp"].flatMap((base) => rootIn(base) ?? []))];
}

/** Creates a folder in the first root that can be used. Without a name, it gives that root itself. */
export function privateFolder(name = ""): string {
  const roots = privateRoots();
  const root = roots.find((root) => makePrivate(root) && makePrivate(join(root, name)));
  if (root === undefined) throw notPrivate(roots);
  return join(root, name);
}

/** Creates a private root in `TMPDIR`, if the user has chosen another disk with that. */
export function privateRootInTmpdir(): string | undefined {
  const tmpdir = tmpdirOnOtherDisk();
  const root = rootIn(tmpdir);
  if (tmpdir && !(root && makePrivate(root))) throw notPrivate([root ?? tmpdir]);
  return root;
}

/** Creates an owner's folder in that root. A root in the workspace is not used, as hiding it could close the workspace. */
export function privateFolderInTmpdir(name: string, workspace: string): string | undefined {
  const root = rootIn(tmpdirOnOtherDisk());
  if (root === undefined || isWithin(root, workspace)) return undefined;
  return makePrivate(root) && makePrivate(join(root, name)) ? join(root, name) : undefined;
}

/** Another user may have taken the name, before Talaria first used it or after the system removed the folder. */
export function isOwnFolder(path: string): boolean {
  const info = unlessThrown(() => lstatSync(path, { throwIfNoEntry: false }));
  return info !== undefined && info.isDirectory() && info.uid === Deno.uid();
}

export function makePrivate(path: string): boolean {
  return unlessThrown(() => {
    Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
    accessSync(path, constants.W_OK);
    return isOwnFolder(path) && (lstatSync(path).mode & 0o077) === 0;
  }) ?? false;
}

function tmpdirOnOtherDisk(): string | undefined {
  const tmpdir = Deno.env.get("TMPDIR");
  const diskOf = (path: string) => unlessThrown(() => Deno.statSync(path).dev);
  return tmpdir && diskOf(tmpdir) !== diskOf(USUAL_BASE) ? tmpdir : undefined;
}

function rootIn(base: string | undefined): string | undefined {
  return base ? unlessThrown(() => join(Deno.realPathSync(base), `talaria-${Deno.uid()}`)) : undefined;
}

function notPrivate(paths: readonly string[]): ToolError {
  const problem = `A temporary folder that only this user can open cannot be made at ${paths.join(" or ")}.`;
  return new ToolError("unavailable", `${problem} Set TMPDIR to a writable folder.`);
}
