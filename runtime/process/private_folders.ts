/**
 * Temporary data that belongs to one owner lies below a private root, which every command sandbox hides. The root is
 * not in `/tmp` if that can be helped: Landlock alone cannot allow new entries in a folder that has something to hide.
 */

import { accessSync, constants } from "node:fs";
import { join } from "node:path";
import { ToolError, unlessThrown } from "../lib/errors.ts";

/** The folder of the library, the command line and the main token. */
export const OPERATOR_FOLDER = "operator";

/** The real path of each place where a private root may be, in order of preference. None need exist. */
export function privateRoots(): string[] {
  return [...new Set(["/var/tmp", Deno.env.get("TMPDIR"), "/tmp"].flatMap((base) => rootIn(base) ?? []))];
}

/** Creates a folder in the first root that can be used. Without a name, it gives that root itself. */
export function privateFolder(name = ""): string {
  const roots = privateRoots();
  const root = roots.find((root) => makePrivate(root) && makePrivate(join(root, name)));
  if (root === undefined) throw notPrivate(roots);
  return join(root, name);
}

/** Creates a private root on the disk that the user has chosen with `TMPDIR`, if that is set. */
export function privateRootInTmpdir(): string | undefined {
  const tmpdir = Deno.env.get("TMPDIR");
  const root = rootIn(tmpdir);
  if (tmpdir && !(root && makePrivate(root))) throw notPrivate([root ?? tmpdir]);
  return root;
}

function rootIn(base: string | undefined): string | undefined {
  return base ? unlessThrown(() => join(Deno.realPathSync(base), `talaria-${Deno.uid()}`)) : undefined;
}

/** Another user may have made the folder first, so it is checked. */
function makePrivate(path: string): boolean {
  return unlessThrown(() => {
    Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
    accessSync(path, constants.W_OK);

    const { isDirectory, uid, mode } = Deno.lstatSync(path);
    return isDirectory && uid === Deno.uid() && (mode! & 0o077) === 0;
  }) ?? false;
}

function notPrivate(paths: readonly string[]): ToolError {
  const problem = `A temporary folder that only this user can open cannot be made at ${paths.join(" or ")}.`;
  return new ToolError("unavailable", `${problem} Set TMPDIR to a writable folder.`);
}
