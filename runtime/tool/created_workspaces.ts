/** The workspaces that clients of the HTTP API create. A path alone tells one apart, so any process can resume its runs. */

import { basename, dirname } from "node:path";
import { CREATED_WORKSPACES } from "../config/folders.ts";
import type { MachineInfo } from "./machine_info.ts";
import { folderNameOf } from "./owner_data.ts";

const ID = /^ws_[\da-f]{24}$/;

export function newWorkspaceId(): string {
  return `ws_${crypto.getRandomValues(new Uint8Array(12)).toHex()}`;
}

export function isWorkspaceId(text: string): boolean {
  return ID.test(text);
}

/** The folders of a created workspace's commands, which lie beside it. */
export function foldersBeside(workspace: string): { home: string; temporaryFolder: string } {
  return { home: `${workspace}.home`, temporaryFolder: `${workspace}.tmp` };
}

/** Returns `undefined` unless the folder is a workspace that this owner created. */
export function isolationOfCreated(owner: string, workspace: string): MachineInfo["isolation"] {
  const workspaceId = basename(workspace);
  if (!isWorkspaceId(workspaceId)) return undefined;

  const isCreated = dirname(workspace).endsWith(`/${CREATED_WORKSPACES}/${folderNameOf(owner)}`);
  return isCreated ? { ...foldersBeside(workspace), workspaceId } : undefined;
}
