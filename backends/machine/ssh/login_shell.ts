/** sshd hands each command to the account's login shell, which may be any shell, and may print something first. */

import { text } from "node:stream/consumers";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { withoutComments } from "../../../runtime/lib/shell.ts";
import type { Connection } from "./connection.ts";
import IS_PLAIN_BASH from "./is_plain_bash.sh" with { type: "text" };

/** Printed on both outputs. What comes before it is the login shell's. */
export const START_MARK = "\x01talaria\x02";

/** The mark itself is not in this, so a shell that echoes its commands does not print it. */
const PRINT_MARK = "printf '\\1talaria\\2'";

/** Returns the command line that makes the login shell run a script in bash. */
export type CommandLine = (script: string) => string;

/** Debian's bash reads `.bashrc` whenever it finds itself under sshd at a level below 2, as it would after `exec`. */
const direct: CommandLine = (script) => `${PRINT_MARK}; ${PRINT_MARK} >&2; export SHLVL=2\n${script}`;

/** These characters are literal between single quotes in sh, csh and fish alike. bash decodes the rest, with no fork. */
const throughBash: CommandLine = (script) => {
  const escaped = direct(script).replace(/[\n\r\\'!]/g, (found) => {
    return `\\x${found.charCodeAt(0).toString(16).padStart(2, "0")}`;
  });
  const decode = 'printf -v BASH_EXECUTION_STRING %b "$1"; shift; eval "$BASH_EXECUTION_STRING"';
  return `exec bash --norc -c '${decode}' bash '${escaped}'`;
};

/** Probes the login shell. If it is a bash that its start-up files left unchanged, no second bash need be started. */
export async function probeLoginShell(
  connection: Connection,
  label: string,
  signal: AbortSignal,
): Promise<CommandLine> {
  async function run(line: string): Promise<[string, string]> {
    const channel = await connection.exec(line, signal);
    channel.end();
    return await Promise.all([text(channel), text(channel.stderr)]);
  }

  const [answer] = await run(withoutComments(IS_PLAIN_BASH));
  if (answer.includes("<plain-bash>")) return direct;

  const [stdout, stderr] = await run(throughBash(":"));
  if (stdout.includes(START_MARK)) return throughBash;

  const output = `${stdout}${stderr}`.trim().slice(-300) || "no output";
  throw new ToolError(
    "unavailable",
    `Cannot start bash on ${label} (${output}). The account needs a working login shell, with bash on its PATH.`,
  );
}
