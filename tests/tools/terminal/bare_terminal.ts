import { terminalConfig } from "../../../backends/machine/config.ts";
import { mockMachine } from "../../support/machine.ts";
import { localTerminal } from "../../../backends/machine/local/local_terminal.ts";
import { Secrets } from "../../../runtime/lib/secrets.ts";
import { TemporaryPaths } from "../../../runtime/policy/temporary_paths.ts";
import { Reaper } from "../../../runtime/process/reaper.ts";
import { Scope } from "../../../runtime/tool/scope.ts";
import { terminalTools } from "../../../tools/terminal/mod.ts";
import { findProgram } from "../../support/programs.ts";
import { scratchFolder } from "../../support/runtime.ts";

/** python3 may be a version manager's shim, which deps the PATH that it came from. */
async function realProgram(name) {
  if (name !== "python3") return findProgram(name);

  const { stdout } = await new Deno.Command(name, { args: ["-c", "import sys; print(sys.executable)"] }).output();
  return new TextDecoder().decode(stdout).trim();
}

/**
 * The tool with no runtime around it, so that a test chooses the whole environment: PATH has bash and `programs`, and
 * HOME and TMUX_TMPDIR are a scratch folder. Commands run here, whatever `config.backend` says.
 */
export async function bareTerminal({ programs = [], secrets = {}, config = {} } = {}) {
  await using stack = new AsyncDisposableStack();
  const workspace = stack.use(await scratchFolder({ "a/file": "", "b/file": "" })).path;
  const home = stack.use(await scratchFolder()).path;

  for (const name of ["bash", "setsid", ...programs].filter((name) => findProgram(name))) {
    await Deno.symlink(await realProgram(name), `${home}/${name}`);
  }

  const env = { PATH: home, HOME: home, TMUX_TMPDIR: home, ...secrets };
  const terminal = localTerminal({ reaper: stack.use(new Reaper()), env, passthrough: Object.keys(secrets) });
  stack.use(terminal);
  const scope = stack.use(
    new Scope({ workspace, machine: mockMachine({ backend: config.backend, workspace, home, terminal }) }),
  );

  const notices = [];
  const deps = {
    config: terminalConfig.parse(config),
    env,
    secrets: new Secrets({ secrets, env: {}, passed: [] }),
    closing: stack.use(new AsyncDisposableStack()),
    notify: (notice) => notices.push(notice),
  };

  const [tool] = terminalTools(deps, new TemporaryPaths(undefined, Deno.realPathSync));
  const sh = (cmd, args, { signal = new AbortController().signal } = {}) =>
    tool.run({ cmd, timeout: 30, ...args }, { signal, scope, granted: [] });

  const owned = stack.move();
  const out = async (cmd, args) => (await sh(cmd, args)).stdout;
  return { workspace, home, scope, deps, notices, sh, out, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}
