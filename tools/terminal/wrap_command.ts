import { quote, withoutComments } from "../../runtime/lib/shell.ts";
import reportSource from "./report.sh" with { type: "text" };
import { restoreVariables, type ShellState } from "./shell_state.ts";
import trapSource from "./trap.sh" with { type: "text" };

export interface Command {
  text: string;
  stdin?: Uint8Array;
  folder: string;
  variables: ShellState["env"];
  /** Whether the shell should also report its variables as they were before `variables` were applied. */
  reportBase: boolean;
  /** The only variables that it can change, if that is known. The final report may then leave out the others. */
  mayChange?: readonly string[];
  /**
   * Whether it is started through `onPty`. Its stdout is then a terminal, and stdin and stderr are redirected there.
   */
  pty?: boolean;
}

const REPORT = withoutComments(reportSource);
const TRAP = withoutComments(trapSource);

/**
 * Tells `onPty` that it may send input. An earlier Ctrl-C would get a half-applied set-up reported as the new state.
 */
const SEND_READY_BYTE = "printf '\\6'; ";

const encoder = new TextEncoder();

/**
 * A script for `bash -c`, and the input that it must be given. The command and its variables travel in the input, so
 * no process list shows them. The command is evaluated by itself, so nothing of ours can become part of it.
 */
export function wrapCommand(command: Command, mark: string): { script: string; input: Uint8Array } {
  const text = setupFor(command, mark);
  const setup = encoder.encode(`${encoder.encode(text).length}\n${text}\0`);
  const stdin = command.stdin ?? new Uint8Array(0);

  const input = new Uint8Array(setup.length + stdin.length);
  input.set(setup);
  input.set(stdin, setup.length);

  // All on one line, since bash numbers the command's lines from that of its `eval`.
  const script = [
    `read -r __talaria_size || exit`,
    // Older versions can only read a byte at a time.
    `((BASH_VERSINFO < 5)) || LC_ALL=C read -rN "$__talaria_size" __talaria_head`,
    // Input that was cut short is never run.
    `IFS= read -rd '' __talaria_rest || exit`,
    `eval "$__talaria_head$__talaria_rest"`,
    `eval -- "$__talaria_command"`,
    `{ __talaria_report && :; } &>/dev/null`,
  ].join("; ");

  return { script, input };
}

function setupFor(command: Command, mark: string): string {
  const { text, stdin, folder, variables, reportBase, mayChange, pty } = command;
  const lines = ["unset __talaria_size __talaria_head __talaria_rest", `__talaria_mark=${mark}`, REPORT];

  if (reportBase) lines.push("__talaria_describe B");
  if (mayChange?.length) lines.push(describeOnly(mayChange));
  if (setsPlainTraps(text)) lines.push(TRAP);

  // An empty pipe would not do: ripgrep, for one, would search it and not the folder.
  if (stdin === undefined && !pty) lines.push("exec </dev/null");
  if (pty) lines.push("exec <&1 2>&1");

  const onceThere = mayChange?.length === 0 ? "__talaria_reported=1" : ":";

  lines.push(
    `{ cd ${quote(folder)} && ${onceThere} || { __talaria_send N; ${pty ? SEND_READY_BYTE : ""}exit; }`,
    "unset OLDPWD; export OLDPWD",
    ...restoreVariables(variables),
    "} 2>/dev/null",
    `__talaria_command=${quote(text)}`,
  );
  if (pty) lines.push(SEND_READY_BYTE);
  return lines.join("\n");
}

/** RETURN and DEBUG traps belong to the function that sets them, so trap.sh cannot set them on a command's behalf. */
function setsPlainTraps(text: string): boolean {
  return /\btrap\b/.test(text) && !/\btrap\b.*\s(RETURN|DEBUG)\b|\s(RETURN|DEBUG)\s*(;|$)/m.test(text);
}

/** Overrides the function in report.sh, on bash 5 and later, which can print a declaration without a fork. */
function describeOnly(names: readonly string[]): string {
  const text = [...names.map((name) => `\${${name}@A}`), "$__talaria_mark$PWD", "."].join("\n");
  return `((BASH_VERSINFO < 5)) || __talaria_describe() { __talaria_send "$1" "${text}"; }`;
}
