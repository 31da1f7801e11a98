/** What the OS sandbox adds to the verdict on a call. Only an approval lets a program out of it, and never a rule. */

import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { stringifyWithoutSpelling } from "../lib/json.ts";
import { isWithin } from "../lib/paths.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { PathAccess } from "../tool/tool.ts";
import type { PathVerdict } from "./path_policy.ts";
import type { Finding, ProposedCall } from "./verdict.ts";

const OUTSIDE = "outside the sandbox, with all of the user's rights";

interface SandboxJudgement {
  isActive: boolean;
  findings: Finding[];
  /** These two hold only once the findings have been approved. */
  granted: PathAccess[];
  isUnconfined?: boolean;
}

/** `others` are the call's findings so far, which tell what its command would need. */
export async function judgeSandbox(
  { tool, args, intent: { starts, unconfined, opaque } }: ProposedCall,
  others: readonly Finding[],
  machine: MachineInfo,
  realPath: (path: string) => string,
): Promise<SandboxJudgement> {
  const sandbox = starts || opaque ? machine.sandbox : undefined;
  const status = await sandbox?.status();
  const judged = (...findings: Finding[]) => ({ isActive: status?.active ?? false, findings, granted: [] });
  if (!sandbox || !status) return judged();

  if (!status.active) {
    const reason = `Commands would run ${OUTSIDE}, because this machine cannot confine them: ${status.summary}. ` +
      "To stop this question, set terminal.local.sandbox to false.";
    const isAskedAnyway = opaque || starts === "child";
    return isAskedAnyway ? judged() : judged({ verdict: "ask", reason, subject: { call: "", sandbox: "missing" } });
  }

  const needs = others.flatMap((finding) => finding.needs ?? []);
  if (machine.isolation) {
    return unconfined ? judged({ verdict: "deny", reason: limitsOf(machine.isolation) }) : judged();
  }
  if (!unconfined && needs.length === 0) return judged();

  if (starts === "child") {
    const reason = "That needs more than the sandbox allows, and a native script cannot leave it. " +
      "Run the command with tools.terminal, which asks the user.";
    return judged({ verdict: "deny", reason });
  }

  const subject = { call: `${tool} ${stringifyWithoutSpelling(args)}`, sandbox: "leaves" as const };
  const folders = [...new Set(needs.map((need) => need === "all" ? "/" : nearestFolder(realPath(need.folder))))];

  if (unconfined || starts === "background" || folders.some((folder) => sandbox.holdsProtected(folder))) {
    return { ...judged({ verdict: "ask", reason: `If approved, it runs ${OUTSIDE}.`, subject }), isUnconfined: true };
  }

  const reason = `If approved, the sandbox lets it write in ${folders.join(" and ")}.`;
  return {
    ...judged({ verdict: "ask", reason, subject }),
    granted: folders.map((path) => ({ path, access: "write" })),
  };
}

/** An isolated owner cannot be given another path by an approval, since a token may approve its own calls. */
export function keepIsolated(verdict: PathVerdict, { isolation, workspace }: MachineInfo): PathVerdict {
  if (!isolation || !verdict.subject) return verdict;

  // If one of the folders were replaced by a link, the sandbox would open whatever that led to.
  const { path, access } = verdict.subject;
  const isOwn = [workspace, isolation.home, isolation.temporaryFolder]
    .some((folder) => isWithin(path, folder) && (path !== folder || access === "read"));
  const hint = `For temporary files, use ${isolation.temporaryFolder}, as tempfile and mktemp do.`;
  return isOwn ? verdict : { ...verdict, verdict: "deny", reason: `${verdict.reason} ${limitsOf(isolation)} ${hint}` };
}

function limitsOf({ workspaceId }: NonNullable<MachineInfo["isolation"]>): string {
  const who = workspaceId ? "A run in a workspace that was created over HTTP" : "A batch row or a further API token";
  return `${who} can use only its own workspace, home and temporary folder.`;
}

function nearestFolder(path: string): string {
  return existsSync(path) ? path : nearestFolder(dirname(path));
}
