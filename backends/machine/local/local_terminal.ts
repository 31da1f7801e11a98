import { setImmediate } from "node:timers/promises";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { findProgram } from "../../../runtime/process/find_program.ts";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import { commandEnvironment } from "../shell/command_environment.ts";
import { SpareShell } from "../shell/spare_shell.ts";
import type { TerminalBackend } from "../shell/terminal_backend.ts";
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
  /** The shells whose groups are not yet known to be empty. Each polls its group until then. */
  const shells = new Set<LocalShell>();
  let launch: Launch | undefined;

  async function startShell(script: string): Promise<LocalShell> {
    launch ??= bashLauncher(environment);
    const process = launch(script);
    const guard = new DisposableStack();
    guard.use(await reaper.guard(process.pid));

    const shell = new LocalShell(process, guard);
    shells.add(shell);
    guard.defer(() => shells.delete(shell));
    return shell;
  }

  const spare = new SpareShell({
    // Spawning blocks the event loop, so let the current command be sent its input first.
    start: (script) => setImmediate(script).then(startShell),
    discard: (shell) => shell.discard(),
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

    async [Symbol.asyncDispose]() {
      await spare.drop();
      await Promise.all(Array.from(shells, (shell) => shell.kill()));
    },
  };
}

/** Starts `bash -c script`, which leads a new session by the time it reads its input. */
type Launch = (script: string) => Deno.ChildProcess;

/**
 * Finds bash, and the cheapest way to give it a session. Deno's `detached` forks the host, which takes about 4 ms for
 * every 100 MB that the host has; `setsid`, where there is one, takes under 1 ms and then becomes bash.
 */
function bashLauncher(env: Record<string, string>): Launch {
  const bash = findProgram("bash", env);
  if (bash === undefined) {
    throw new ToolError("unavailable", "The terminal needs bash, and PATH has none. Install it, or add it to PATH.");
  }

  const setsid = findProgram("setsid", env);

  return (script) => {
    const args = ["--norc", "-c", script, "bash"];

    try {
      return new Deno.Command(setsid ?? bash, {
        args: setsid ? [bash, ...args] : args,
        detached: !setsid,
        cwd: "/",
        env,
        clearEnv: true,
        stdin: "piped",
        stdout: "piped",
        stderr: "piped",
      }).spawn();
    } catch (cause) {
      throw new ToolError("unavailable", `Could not start ${bash}: ${messageOf(cause)}`, { cause });
    }
  };
}
