/**
 * Decides which of the paths that a native script announces are recorded. The file process is not confined as the script
 * is, so it must not be led to copy a file that the script cannot read, or to restore one that the script cannot write.
 */

import { resolve } from "node:path";
import { unlessThrown } from "../../../../runtime/lib/errors.ts";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import type { Policy } from "../../../../runtime/policy/policy.ts";
import type { Attempt } from "../../../../runtime/runs/file_service.ts";
import type { MachineInfo } from "../../../../runtime/tool/machine_info.ts";
import { databaseOfJournal } from "../changes/database_files.ts";

/** A new path in a temporary folder also becomes the scope's own. */
export async function admitNativePath(policy: Policy, { machine, scope, signal }: Attempt, path: string) {
  if (!scope || path !== resolve("/", path)) return false;

  // Opening a journal saves its database too.
  const database = databaseOfJournal(path);
  if (database !== undefined && !placeOf(policy, machine, database)) return false;

  const place = placeOf(policy, machine, path);
  if (place === "temporary") await policy.temporary.claim(scope, { path, access: "write" }, machine, signal);
  return place !== undefined;
}

function placeOf(policy: Policy, machine: MachineInfo, path: string): "lasting" | "temporary" | undefined {
  const { workspace, remote, sandbox, isolation } = machine;
  const isIn = (folder: string) => isWithin(path, folder);
  const isTemporary = policy.temporary.rootsAt(machine).some(isIn) && !path.includes("/__pycache__");

  // Renaming a folder records all that is in it, so a folder that holds a protected path is left out too.
  if (remote) {
    if (policy.privatePathsAt(machine).some((ours) => isIn(ours) || isWithin(ours, path))) return undefined;
    if ([workspace, ...policy.allowedPathsAt(machine)].some(isIn)) return "lasting";
    return isTemporary ? "temporary" : undefined;
  }

  const pathPolicy = policy.pathPolicy(workspace);
  const verdictOn = (access: "read" | "write") =>
    unlessThrown(() => pathPolicy.judge({ path, access, follow: false }).verdict) ?? "deny";
  if (verdictOn("write") === "deny" || policy.temporary.isOthers(path, { workspace, machine })) return undefined;

  const listed = pathPolicy.permissions({ safe: false }).write.filter((folder) => folder !== workspace);
  if (listed.some(isIn)) return "lasting";
  // The folders of a row or a token are its own, even where they lie in one that is hidden from it.
  if (!isolation && sandbox?.holdsProtected(path)) return undefined;

  if (isIn(workspace)) return verdictOn("read") === "allow" ? "lasting" : undefined;
  return isTemporary ? "temporary" : undefined;
}
