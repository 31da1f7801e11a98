import { join } from "node:path";
import { daytonaConfig } from "../../backends/machine/daytona/config.ts";
import { dockerConfig } from "../../backends/machine/docker/config.ts";
import { modalConfig } from "../../backends/machine/modal/config.ts";
import { connect } from "../../backends/machine/remote/connect.ts";
import { sshConfig } from "../../backends/machine/ssh/config.ts";
import { scratchFolder } from "./runtime.ts";
import { startSshd } from "./sshd.ts";

const SCHEMAS = { daytona: daytonaConfig, docker: dockerConfig, modal: modalConfig, ssh: sshConfig };

export const NOBODY = 65534;

export function connectTo(backend, config, { cwd, env } = {}) {
  return connect(backend, {
    config: SCHEMAS[backend].parse(config),
    cwd,
    env: { HOME: "/nonexistent", ...env },
    passed: {},
    hostWorkspace: "/nowhere",
    hostHome: "/nowhere",
    identity: crypto.randomUUID(),
    notify() {},
    signal: new AbortController().signal,
  });
}

/**
 * A connection over ssh, with the empty folder `root` as its workspace. `python` is shell text that takes the place of
 * python3 there. With `isUnprivileged`, tests that run as root get another user there.
 */
export async function sshMachine({ python, isUnprivileged = false, settings = [], exports = "" } = {}) {
  await using stack = new AsyncDisposableStack();
  const root = stack.use(await scratchFolder()).path;
  const programs = stack.use(await scratchFolder()).path;

  await Deno.chmod(programs, 0o755);
  if (python) await Deno.writeTextFile(join(programs, "python3"), `#!/bin/bash\n${python}\n`, { mode: 0o755 });

  const dropsRoot = isUnprivileged && Deno.uid() === 0;
  if (dropsRoot) await Deno.chown(root, NOBODY, NOBODY);
  const launcher = dropsRoot ? `setpriv --reuid=${NOBODY} --regid=${NOBODY} --clear-groups` : "";
  const command = `export PATH=${programs}:$PATH ${exports}; exec ${launcher} bash --norc -c "$SSH_ORIGINAL_COMMAND"`;

  const sshd = stack.use(await startSshd({ settings: [...settings, `ForceCommand ${command}`] }));
  const machine = stack.use(await connectTo("ssh", sshd.config, { cwd: root }));

  const owned = stack.move();
  return {
    ...machine,
    disconnect: machine[Symbol.asyncDispose],
    sshd,
    root,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
