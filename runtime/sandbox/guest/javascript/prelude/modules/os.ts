/** What a run knows about its machine, or can ask the terminal. The rest of Node's `os` would differ in a replay. */

import { host, load, machine } from "../natives.ts";
import { process } from "../node/process.ts";
import { hasEnded } from "../outcome.ts";
import type * as Terminal from "./terminal_call.ts";

const answers = new Map<string, string>();

function ask(file: string, ...args: string[]): string {
  const line = [file, ...args].join(" ");

  if (!answers.has(line)) {
    const { runBlocking } = load<typeof Terminal>("modules/terminal_call.ts");
    const { error, status, stdout, stderr } = runBlocking({ file, args, options: { env: {} } });

    if (error || status !== 0) throw error ?? new Error(`\`${line}\` failed: ${stderr}`);
    answers.set(line, String(stdout).trim());
  }
  return answers.get(line)!;
}

export const exports = {
  EOL: "\n",
  devNull: "/dev/null",
  arch: () => process.arch,
  platform: () => process.platform,
  type: () => process.platform === "darwin" ? "Darwin" : "Linux",
  endianness: () => "LE",
  homedir: () => machine().home,
  hostname: () => ask("uname", "-n"),
  release: () => ask("uname", "-r"),
  machine: () => ask("uname", "-m"),
  userInfo: () => ({
    uid: Number(ask("id", "-u")),
    gid: Number(ask("id", "-g")),
    username: ask("id", "-un"),
    homedir: machine().home,
    shell: null,
  }),
  /** A script has one thread. */
  availableParallelism: () => 1,
  cpus: () => [{ model: "unknown", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],

  tmpdir(): string {
    if (!hasEnded()) host.makeTemporaryFolder();
    return machine().temporaryFolder;
  },
};
