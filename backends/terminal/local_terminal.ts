import type { Reaper } from "../../runtime/reaper.ts";
import { messageOf, ToolError } from "../../runtime/tool_error.ts";
import { commandEnvironment } from "./command_environment.ts";
import { LocalShell } from "./local_shell.ts";
import type { TerminalBackend } from "./terminal_backend.ts";

export interface LocalTerminalOptions {
  reaper: Reaper;
  /** The host's environment and secrets. Commands get only the harmless part, and `passthrough`. */
  env: Readonly<Record<string, string>>;
  passthrough: readonly string[];
}

/** Runs bash on this machine, as the user who runs Talaria. */
export function localTerminal({ reaper, env, passthrough }: LocalTerminalOptions): TerminalBackend {
  const environment = commandEnvironment(env, passthrough);

  return {
    home: environment.HOME ?? "/",

    lacksFolder(path) {
      try {
        return !Deno.statSync(path).isDirectory;
      } catch {
        return true;
      }
    },

    async start(script, { signal }) {
      signal.throwIfAborted();

      const process = spawnBash(script, environment);
      return new LocalShell(process, await reaper.guard(process.pid));
    },
  };
}

function spawnBash(script: string, env: Record<string, string>): Deno.ChildProcess {
  try {
    return new Deno.Command("bash", {
      args: ["--norc", "-c", script, "bash"],
      cwd: "/",
      env,
      clearEnv: true,
      detached: true,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
  } catch (cause) {
    const message = cause instanceof Deno.errors.NotFound
      ? "The terminal needs bash, and there is none on PATH. Install bash, or add its folder to PATH."
      : `Could not start bash: ${messageOf(cause)}`;
    throw new ToolError("unavailable", message, { cause });
  }
}
