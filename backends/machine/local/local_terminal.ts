import { setImmediate } from "node:timers/promises";
import type { Environment } from "../../../runtime/lib/environment.ts";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import { commandEnvironment } from "../shell/command_environment.ts";
import { SpareShell } from "../shell/spare_shell.ts";
import type { TerminalBackend } from "../shell/terminal_backend.ts";
import { bashLauncher, type Launch } from "./bash_launcher.ts";
import { LocalShell } from "./local_shell.ts";

export interface LocalTerminalOptions {
  reaper: Reaper;
  /** The host's environment and secrets. Commands get only the harmless part, and `passthrough`. */
  env: Environment;
  passthrough: readonly string[];
}

/** Runs bash on this machine, as the user who runs Talaria. */
export function localTerminal({ reaper, env, passthrough }: LocalTerminalOptions): TerminalBackend & AsyncDisposable {
  const environment = commandEnvironment(env, passthrough);
  let launch: Launch | undefined;

  async function startShell(script: string): Promise<LocalShell> {
    launch ??= bashLauncher(environment);
    const process = launch(script);
    return new LocalShell(process, await reaper.guard(process.pid));
  }

  const spare = new SpareShell({
    // Starting one holds the host up, so the command before it is first given its input.
    start: (script) => setImmediate(script).then(startShell),
    discard: (shell) => shell.dismiss(),
  });

  return {
    home: environment.HOME ?? "/",
    passthrough,
    guard: (pid) => reaper.guard(pid),

    lacksFolder(path) {
      try {
        return !Deno.statSync(path).isDirectory;
      } catch {
        return true;
      }
    },

    async start(script, { signal, waitsForInput }) {
      signal.throwIfAborted();

      const shell = await spare.take(script) ?? await startShell(script);
      if (waitsForInput) spare.noteCommand(script);
      return shell;
    },

    [Symbol.asyncDispose]: () => spare.drop(),
  };
}
