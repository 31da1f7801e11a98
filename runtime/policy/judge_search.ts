import { join, relative } from "node:path";
import { isWithin } from "../lib/paths.ts";
import type { MachineInfo } from "../tool/machine_info.ts";
import type { ProtectedPaths } from "./path_policy.ts";
import type { Policy } from "./policy.ts";
import { homesAt } from "./remote_path_policy.ts";
import type { Rules } from "./rules.ts";
import { accessRisk } from "./shell/risks/protected_paths.ts";

interface Deps {
  policy: Policy;
  rules: Rules;
  protectedPaths: ProtectedPaths;
}

/** The absolute path that an admitted search starts at, and where that leads. */
interface SearchRoot {
  path: string;
  real: string;
}

/** Given a file's absolute path, says why the search must leave it out, if it must. */
export type FileObstacle = (path: string) => string | undefined;

export type JudgeSearch = (root: SearchRoot, machine: MachineInfo, signal: AbortSignal) => Promise<FileObstacle>;

/**
 * Judges each file of a search as a call of `read_file`. A search never asks about a file. An approval of its root
 * covers the files only for the reason that it was asked for: approving `~` does not open `~/.ssh`.
 */
export function searchJudge({ policy, rules, protectedPaths }: Deps): JudgeSearch {
  return async (root, machine, signal) => {
    const { workspace, remote } = machine;
    const homes = remote ? homesAt(machine, protectedPaths) : [protectedPaths];
    const userHomes = homes.map(({ userHome }) => userHome);
    const realHomes = await remote?.realPaths(userHomes, signal) ?? userHomes.map(protectedPaths.realPath);

    const locations = homes.map(({ home }, at) => ({
      cwd: workspace,
      workspace,
      userHome: realHomes[at]!,
      privateFolder: home,
    }));
    const allowed = policy.allowedPathsAt(machine);
    const riskOf = (real: string) =>
      allowed.some((folder) => isWithin(real, folder))
        ? undefined
        : locations.map((location) => accessRisk(real, location)).find(Boolean);

    function ruleOn(path: string, real: string, end = "") {
      if (rules.isEmpty) return undefined;

      const callOf = (spelling: string) => `read_file ${JSON.stringify({ path: spelling + end })}`;
      const form = (path: string): [string, ...string[]] => [
        callOf(isWithin(path, workspace) ? relative(workspace, path) || "." : path),
        callOf(isWithin(path, machine.home) ? join("~", relative(machine.home, path)) : path),
        callOf(path),
      ];
      return rules.judgeCall({ real: form(real), others: [form(path)] });
    }

    const approvedRules = ["", "/"].map((end) => ruleOn(root.path, root.real, end)?.reason);
    const isRiskApproved = riskOf(root.real) !== undefined;

    return (path) => {
      // A search follows no link below its root.
      const real = root.path === root.real ? path : join(root.real, relative(root.path, path));

      if (!remote && policy.temporary.isOthers(real, { workspace, machine })) return "It is another owner's";

      const ruled = ruleOn(path, real);
      if (ruled?.verdict === "allow") return undefined;
      if (ruled?.verdict === "deny") return "A rule denies reading it";

      const asks = (ruled && !approvedRules.includes(ruled.reason)) || (!isRiskApproved && riskOf(real));
      return asks ? "Reading it needs approval" : undefined;
    };
  };
}
