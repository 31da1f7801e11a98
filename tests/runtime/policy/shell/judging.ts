import { Rules } from "../../../../runtime/policy/rules.ts";
import { judgeCommand } from "../../../../runtime/policy/shell/judge_command.ts";

export const PLACE = {
  cwd: "/home/me/project",
  workspace: "/home/me/project",
  userHome: "/home/me",
  privateFolder: "/home/me/.talaria",
};

/** "allow", "ask", "deny", or "catastrophic" for what only a person can approve. The command is never run. */
export function outcome(command, lists = {}, location = {}) {
  const rules = lists instanceof Rules ? lists : new Rules(lists);
  const { verdict, catastrophic } = judgeCommand(command, rules, { ...PLACE, ...location });
  return catastrophic ? "catastrophic" : verdict;
}

/** The commands of a file in `commands/`: one a line, with ␤ for a line break inside one. */
export function commandsIn(name) {
  const lines = Deno.readTextFileSync(new URL(`commands/${name}.txt`, import.meta.url)).split("\n");
  return lines.filter((line) => line !== "" && !line.startsWith("# ")).map((line) => line.replaceAll("␤", "\n"));
}
