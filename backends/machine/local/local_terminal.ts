import { setImmediate } from "node:timers/promises";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { SYSTEM_PATH } from "../../../runtime/process/find_program.ts";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import { SpareShell } from "../shell/spare_shell.ts";
import type { TerminalBackend } from "../shell/terminal_backend.ts";
import { bashLauncher, type Launch } from "./bash_launcher.ts";
import { LocalShell } from "./local_shell.ts";
import type { CommandSandbox } from "./sandbox/command_sandbox.ts";
import type { Spawner } from "./sandbox/spawner.ts";
import { SpawnerWatch } from "./sandbox/spawner_watch.ts";

export interface LocalTerminalOptions {
  reaper: Reaper;
  /** The environment of commands, and the names in it that may hold secrets. */
  env: Environment;
  passthrough: readonly string[];
  sandbox?: CommandSandbox;
  /** Set if `sandbox` is another terminal's. These shells can then see and signal that one's, and not the reverse. */
  isOuter?: boolean;
}

export interface LocalTerminal extends TerminalBackend, AsyncDisposable {
  readonly sandbox?: CommandSandbox;
  /** With `isOuter`: whether a spawner was stopped or killed after it had been asked for one of these shells. */
  readonly wasInterrupted: boolean;
}

/** Runs bash on this machine, as the user who runs Talaria. */
export function localTerminal(
  { reaper, env, passthrough, sandbox, isOuter }: LocalTerminalOptions,
): LocalTerminal {
  /** The shells whose groups are not yet known to be empty. Each polls its group until then. */
  const shells = new Set<LocalShell>();
  const watches = new Map<Spawner, SpawnerWatch>();
  let launch: Launch | undefined;
  let lastSpawner: Spawner | undefined;

  async function startShell(script: string, spawner: Spawner | undefined): Promise<LocalShell> {
    if (isOuter && spawner) watches.getOrInsertComputed(spawner, () => new SpawnerWatch(spawner));

    const process = await spawner?.spawn(script, { isOuter }) ??
      (launch ??= bashLauncher(env, sandbox && `${SYSTEM_PATH}:${env.PATH}`))(script);
    const guard = new DisposableStack();
    guard.use(await reaper.guard(process.pid));

    const shell = new LocalShell(process, guard);
    shells.add(shell);
    guard.defer(() => shells.delete(shell));
    return shell;
  }

  function startOnce(script: string, spawner: Spawner | undefined): Promise<LocalShell> {
    return startShell(script, spawner).finally(() => spawner?.retire());
  }

  const spare = new SpareShell({
    // Spawning blocks the event loop, so let the current command be sent its input first.
    start: (script) => setImmediate().then(() => startShell(script, lastSpawner)),
    discard: (shell) => shell.discard(),
  });

  return {
    home: env.HOME ?? "/",
    passthrough,
    sandbox,
    guard: (pid) => reaper.guard(pid),

    get wasInterrupted() {
      return watches.values().some((watch) => watch.wasInterrupted);
    },

    async start(script, { signal, waitsForInput, escape, outlivesHost }) {
      signal.throwIfAborted();

      if (escape === "all") return await startShell(script, undefined);
      if (escape) return await startOnce(script, await sandbox?.widened(escape));
      if (outlivesHost) return await startOnce(script, await sandbox?.unguarded());

      const spawner = await sandbox?.spawner();
      if (spawner !== lastSpawner) spare.drop();
      lastSpawner = spawner;

      const shell = await spare.take(script) ?? await startShell(script, spawner);
      if (waitsForInput) spare.noteCommand(script);
      return shell;
    },

    async [Symbol.asyncDispose]() {
      using _sandbox = isOuter ? undefined : sandbox;
      using watching = new DisposableStack();
      for (const watch of watches.values()) watching.use(watch);

      await spare.drop();
      await Promise.all(Array.from(shells, (shell) => shell.kill()));
    },
  };
}
