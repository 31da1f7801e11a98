/** Anything else may expand, escape or compute: `$`, a backquote, a backslash, brackets of any kind, a glob. */
const PLAIN_TEXT = /^[\w\s./:,@%+=^!#'"|&;<>-]*$/;

const ASSIGNMENT = /^\w+\+?=/;

/** The builtins and keywords that can move the shell, set a variable, or run text that could. */
const MAY_CHANGE_STATE = new Set(
  `. source eval builtin command exec trap alias enable fc compgen jobs cd pushd popd export declare typeset local
  readonly unset set shopt read readarray mapfile getopts let printf wait for select coproc`.split(/\s+/),
);

/**
 * Whether a command surely leaves the folder and the variables as they were, as most do: `git status`, `ls | wc -l`.
 * Its shell then need not report them, which costs a fork. In doubt the answer is no.
 */
export function leavesShellAlone(command: string): boolean {
  if (!PLAIN_TEXT.test(command)) return false;

  const words = command.replace(/['"]/g, "").split(/[\s|&;<>]+/);
  return !words.some((word) => MAY_CHANGE_STATE.has(word) || ASSIGNMENT.test(word));
}
