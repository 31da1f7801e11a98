/** Finds out whether the operator has rules about files, which cannot be applied to a native script's own operations. */

import { mayMatchStart } from "./patterns.ts";
import { nameOfRule, type RuleLists } from "./rules.ts";
import type { FileRule } from "./verdict.ts";

/** How the calls begin that a script's file operations are judged as in the sandbox. */
const FILE_CALLS = ["read_file", "list_files", "write_file"].map((tool) => `${tool} {"path":"`);

const PROGRAMS = "rm sudo git curl wget ssh scp npm pip docker kubectl terraform chmod chown dd mkfs kill".split(" ");

/** The start of a rule such as `rm -rf /` or `git push`: a word before an option, or a common program before a space. */
const COMMAND_START = new RegExp(
  String.raw`^(\(\?i\))?(\\b)?((${PROGRAMS.join("|")})( |\\s)|\w+( |\\s)[+*]?--?[a-zA-Z])`,
);

/** Returns the strictest such rule. A path can hold any text, so one that is not anchored counts, unless it is a command. */
export function findRuleAboutFiles({ deny = [], denyGlobs = [], confirm = [] }: RuleLists): FileRule | undefined {
  return fileRule("deny", "approval.always_deny", deny.find(isAboutFiles)) ??
    fileRule("deny", "approvals.deny", denyGlobs.find(isGlobAboutFiles)) ??
    fileRule("ask", "approval.require_confirmation", confirm.find(isAboutFiles));
}

function fileRule(verdict: FileRule["verdict"], list: string, source: string | undefined): FileRule | undefined {
  return source === undefined ? undefined : { verdict, name: nameOfRule(list, source) };
}

function isAboutFiles(source: string): boolean {
  if (COMMAND_START.test(source) && !/(?<!\\)\|/.test(source)) return false;
  return FILE_CALLS.some((start) => mayMatchStart(source, start));
}

/** These globs are written for commands, so one like `*rm -rf*` is not taken to be about a path. */
function isGlobAboutFiles(glob: string): boolean {
  const [fixed = ""] = glob.toLowerCase().split(/[*?[]/);
  if (fixed === "") return !/[ |]/.test(glob);

  return FILE_CALLS.some((start) => start.startsWith(fixed) || fixed.startsWith(start));
}
