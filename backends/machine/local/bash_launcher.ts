import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { findProgram } from "../../../runtime/process/find_program.ts";

/** Starts `bash -c script`, which leads a new session by the time it reads its input. */
export type Launch = (script: string) => Deno.ChildProcess;

/** The same as plain data. The script and its `$0` follow `args`. */
export interface BashCommand {
  program: string;
  args: string[];
  options: Deno.CommandOptions;
}

/**
 * Finds bash, and the cheapest way to give it a session. Deno's `detached` forks the host, which takes about 4 ms for
 * every 100 MB that the host has; `setsid`, where there is one, takes under 1 ms and then becomes bash.
 */
export function bashCommand(env: Record<string, string>, PATH: string = env.PATH ?? ""): BashCommand {
  const bash = findProgram("bash", { PATH });
  if (bash === undefined) {
    throw new ToolError("unavailable", "The terminal needs bash, and PATH has none. Install it, or add it to PATH.");
  }

  const setsid = findProgram("setsid", { PATH });
  return {
    program: setsid ?? bash,
    args: [...setsid ? [bash] : [], "--norc", "-c"],
    options: { detached: !setsid, cwd: "/", env, clearEnv: true, stdin: "piped", stdout: "piped", stderr: "piped" },
  };
}

export function bashLauncher(env: Record<string, string>, PATH?: string): Launch {
  const { program, args, options } = bashCommand(env, PATH);

  return (script) => {
    try {
      return new Deno.Command(program, { ...options, args: [...args, script, "bash"] }).spawn();
    } catch (cause) {
      throw new ToolError("unavailable", `Could not start bash: ${messageOf(cause)}`, { cause });
    }
  };
}
