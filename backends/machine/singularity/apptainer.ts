import { dirname } from "node:path";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { waitForLock } from "../../../runtime/lib/locks.ts";
import { findProgram } from "../../../runtime/process/find_program.ts";
import { commandEnvironment } from "../shell/command_environment.ts";

/**
 * Only these of Apptainer's variables are passed on. Others, which clusters often set, would add binds or reach into
 * the container.
 */
const OWN_VARIABLES = /^(APPTAINER|SINGULARITY)_(CACHEDIR|CONFIGDIR|TMPDIR)$/;
const PULL_VARIABLES =
  /^((APPTAINER|SINGULARITY)_(DOCKER_(USERNAME|PASSWORD)|AUTH_?FILE|NO_?HTTPS)|(https?|HTTPS?)_(proxy|PROXY))$/;

/** Apptainer or Singularity, which take the same commands. */
export interface Apptainer {
  readonly path: string;
  readonly env: Environment;
  /** With the credentials of registries and proxies, which nothing that starts a container is given. */
  readonly pullEnv: Environment;
}

export function findApptainer(program: string | undefined, env: Environment): Apptainer {
  const names = program === undefined ? ["apptainer", "singularity"] : [program];
  const path = names.map((name) => findProgram(name, env)).find(Boolean);

  if (path === undefined) {
    throw new ToolError(
      "unavailable",
      `The singularity backend cannot find ${names.join(" or ")}. Install Apptainer or load its module, ` +
        "or set terminal.singularity.program to its full path.",
    );
  }
  if (!findProgram("flock", env)) {
    throw new ToolError("unavailable", "The singularity backend needs flock on PATH. Install util-linux.");
  }

  // Its helpers, such as squashfuse, may be beside it and nowhere else.
  const withHelpers = { ...env, PATH: `${env.PATH}:${dirname(path)}` };
  const named = (pattern: RegExp) => Object.keys(env).filter((name) => pattern.test(name));
  return {
    path,
    env: commandEnvironment(withHelpers, named(OWN_VARIABLES)),
    pullEnv: commandEnvironment(withHelpers, [...named(OWN_VARIABLES), ...named(PULL_VARIABLES)]),
  };
}

/** The end of what Apptainer printed, where it says why it failed. */
export function errorTail(output: string): string {
  return output.trim().slice(-1000).replace(/\s+/g, " ").replace(/:\/\/[^\s/]*@/g, "://");
}

/** Takes the lock that `flock` takes. It lasts until the file is closed, or the process ends. */
export async function lockFile(path: string, kind: "shared" | "exclusive", signal: AbortSignal): Promise<Deno.FsFile> {
  const file = await Deno.open(path, { read: true, write: true, create: true, mode: 0o600 });

  try {
    await waitForLock(file, { isShared: kind === "shared", signal });
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}
