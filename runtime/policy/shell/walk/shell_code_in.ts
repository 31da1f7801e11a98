import { quoteIfNeeded } from "../../../lib/shell.ts";
import { programSource } from "../program_source.ts";
import type { SimpleCommand } from "../step.ts";

const CALL = /\b(?:system|popen|execSync|shell_exec|subprocess\.\w{1,20})\s?\(\s?(\[[^\]]{0,2000}\]|"[^"]*"|'[^']*')/g;
const STRING = /"[^"]*"|'[^']*'/g;

/** The literal commands that a program in another language hands to a shell, as in `os.system("…")`. */
export function shellCodeIn(command: SimpleCommand): string[] {
  return Array.from(programText(command).matchAll(CALL), ([, literal = ""]) => {
    if (!literal.startsWith("[")) return literal.slice(1, -1);
    return Array.from(literal.matchAll(STRING), ([word]) => quoteIfNeeded(word.slice(1, -1))).join(" ");
  });
}

function programText(command: SimpleCommand): string {
  if (/^[gmn]?awk$/.test(command.name)) return command.args.join(" ");

  const source = programSource(command);
  if (source?.from === "argument") return source.code;
  return source?.from === "stdin" ? command.stdin ?? "" : "";
}
