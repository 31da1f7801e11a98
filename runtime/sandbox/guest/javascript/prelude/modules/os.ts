/** What a run knows about its machine. The rest of Node's `os` would differ in a replay. */

import { host, machine } from "../natives.ts";
import { process } from "../node/process.ts";
import { hasEnded } from "../outcome.ts";

export const exports = {
  EOL: "\n",
  devNull: "/dev/null",
  arch: () => process.arch,
  platform: () => process.platform,
  type: () => process.platform === "darwin" ? "Darwin" : "Linux",
  endianness: () => "LE",
  homedir: () => machine().home,
  /** A script has one thread. */
  availableParallelism: () => 1,
  cpus: () => [{ model: "unknown", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],

  tmpdir(): string {
    if (!hasEnded()) host.makeTemporaryFolder();
    return machine().temporaryFolder;
  },
};
