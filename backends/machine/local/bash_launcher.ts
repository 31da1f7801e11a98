import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { findProgram } from "../../../runtime/process/find_program.ts";

/** Starts `bash -c script`, which leads a new session by the time it reads its input. */
export type Launch = (script: string) => Deno.ChildProcess;

/**
 * Finds bash, and the cheapest way to give it a session. Deno's `detached` forks the host, which takes about 4 ms for
 * every 100 MB that the host has; `setsid`, where there is one, takes under 1 ms and then becomes bash.
 */
export function bashLauncher(env: Record<string, string>, PATH: string = env.PATH ?? ""): Launch {
  const bash = findProgram("bash", { PATH });
  if (bash === undefined) {
    throw new ToolError("unavailable", "The terminal needs bash, and PATH has none. Install it, or add it to PATH.");
  }

  const setsid = findProgram("setsid", { PATH });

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
