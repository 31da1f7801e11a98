/** Anything else may expand, escape or compute: `$`, a backquote, a backslash, brackets of any kind, a glob. */
const PLAIN_TEXT = /^[\w\s./:,@%+=^!#'"|&;<>-]*$/;

const ASSIGNED = /^[A-Za-z_]\w*(?=\+?=)/;
const ASSIGNED_OR_NAMED = /^[A-Za-z_]\w*(?=\+?=|$)/;

/** The builtins and keywords, but for `cd`, `export` and `unset`, that can change the shell or run text that could. */
const MAY_CHANGE_ANYTHING = new Set(
  `. source eval builtin command exec trap alias enable fc compgen jobs pushd popd declare typeset local
  readonly set shopt read readarray mapfile getopts let printf wait for select coproc`.split(/\s+/),
);

const MAX_NAMES = 32;

/**
 * The only variables that a command can change, where its text shows that: none for `git status`, `OLDPWD` for
 * `cd src && make`. Its shell then need not list them all, which costs a fork. In doubt the answer is `undefined`.
 */
export function variablesAtStake(command: string): string[] | undefined {
  if (!PLAIN_TEXT.test(command)) return undefined;

  const words = command.replace(/['"]/g, "").split(/[\s|&;<>]+/);
  if (words.some((word) => MAY_CHANGE_ANYTHING.has(word))) return undefined;

  const pattern = words.includes("export") || words.includes("unset") ? ASSIGNED_OR_NAMED : ASSIGNED;
  const names = new Set(words.flatMap((word) => pattern.exec(word) ?? []));
  if (words.includes("cd")) names.add("OLDPWD");

  // The short report takes the folder from PWD.
  return names.has("PWD") || names.size > MAX_NAMES ? undefined : [...names];
}
