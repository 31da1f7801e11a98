/** Where each owner's data is kept, apart from that of the others. */

import { join } from "node:path";
import { sha256 } from "../lib/hash.ts";
import type { Principal } from "./scope.ts";
import { LOCAL_OWNER, MAIN_TOKEN_OWNER } from "./stored_principal.ts";

/** Whether the work is that of the person who set Talaria up. A batch row is not, because its prompt is a dataset's. */
export function isOperator({ owner, batch }: Pick<Principal, "owner" | "batch">): boolean {
  return batch === undefined && (owner === LOCAL_OWNER || owner === MAIN_TOKEN_OWNER);
}

/** The folder that holds a principal's `memories/` and `skills/`. It need not exist yet. */
export function dataFolderOf(principal: Principal, home: string): string {
  if (principal.batch) return rowDataFolder(principal.workspace);
  return isOperator(principal) ? home : join(home, "owners", folderNameOf(principal.owner));
}

/** A row's data lies beside its workspace, and is removed with it. */
export function rowDataFolder(workspace: string): string {
  return `${workspace}.data`;
}

/** A name such as `token-reports` or `telegram-42`. No two owners share one, even where file names ignore case. */
export function folderNameOf(owner: string): string {
  const name = owner.replace(/[^\w-]/g, "-").slice(0, 64);
  return /^(token |telegram:)[a-z\d_-]{1,40}$/.test(owner) ? name : `${name}.${sha256(owner).slice(0, 16)}`;
}
