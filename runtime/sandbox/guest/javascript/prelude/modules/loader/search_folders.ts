/** Where `node_modules` and `package.json` are looked for. */

import { host, machine } from "../../natives.ts";
import { folderOf, isInPackage } from "../../node/module_paths.ts";
import { hasEnded } from "../../outcome.ts";
import { MAX_PATH_LENGTH } from "../fs/system.ts";

export function exists(path: string): boolean {
  return !hasEnded() && path.length <= MAX_PATH_LENGTH && host.exists(path);
}

/**
 * The folders that are searched for a file, nearest first. The search ends at the workspace, so that no import has to
 * ask for access to the folders above it. For a file elsewhere, it ends at the project or the folder that it is in.
 * The script also gets the workspace's packages, wherever its file is.
 */
export function foldersAbove(file: string): string[] {
  const { workspace, scriptPath } = machine();
  const elsewhere = isInPackage(file) ? file.slice(0, file.indexOf("/node_modules/")) : folderOf(file);
  const top = file.startsWith(`${workspace}/`) ? workspace : elsewhere;

  const folders = [folderOf(file)];
  while (folders.at(-1)!.length > Math.max(top.length, 1)) folders.push(folderOf(folders.at(-1)!));
  if (file === scriptPath && top !== workspace) folders.push(workspace);
  return folders.filter((folder) => !folder.endsWith("/node_modules"));
}
