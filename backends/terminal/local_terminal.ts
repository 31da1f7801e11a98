import type { Environment } from "../../runtime/environment.ts";
import type { Reaper } from "../../runtime/reaper.ts";
import { bashLauncher, type Launch } from "./bash_launcher.ts";
import { commandEnvironment } from "./command_environment.ts";
import { LocalShell } from "./local_shell.ts";
import type { TerminalBackend } from "./terminal_backend.ts";

export interface LocalTerminalOptions {
  reaper: Reaper;
  /** The host's environment and secrets. Commands get only the harmless part, and `passthrough`. */
  env: Environment;
  passthrough: readonly string[];
}

/** Runs bash on this machine, as the user who runs Talaria. */
export function localTerminal({ reaper, env, passthrough }: LocalTerminalOptions): TerminalBackend {
  const environment = commandEnvironment(env, passthrough);
  let launch: Launch | undefined;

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

    async start(script, { signal }) {
      signal.throwIfAborted();

      launch ??= bashLauncher(environment);
      const process = launch(script);
      return new LocalShell(process, await reaper.guard(process.pid));
    },
  };
}
