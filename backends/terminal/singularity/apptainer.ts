import { dirname, isAbsolute, join } from "node:path";
import { ToolError } from "../../../runtime/tool_error.ts";
import { commandEnvironment } from "../command_environment.ts";

/** Not all of its variables: others, which clusters often set, would add binds or reach into the container. */
const OWN_VARIABLES = /^(APPTAINER|SINGULARITY)_(CACHEDIR|CONFIGDIR|TMPDIR)$/;
const PULL_VARIABLES =
  /^((APPTAINER|SINGULARITY)_(DOCKER_(USERNAME|PASSWORD)|AUTH_?FILE|NO_?HTTPS)|(https?|HTTPS?)_(proxy|PROXY))$/;

type Environment = Readonly<Record<string, string>>;

/** Apptainer or Singularity, which take the same commands. */
export interface Apptainer {
  readonly path: string;
  readonly env: Environment;
  /** With the credentials of registries and proxies, which nothing that starts a container is given. */
  readonly pullEnv: Environment;
}

export function findApptainer(program: string | undefined, env: Environment): Apptainer {
  const names = program === undefined ? ["apptainer", "singularity"] : [program];
  const path = names.flatMap((name) => candidates(name, env)).find(isExecutable);

  if (path === undefined) {
    throw new ToolError(
      "unavailable",
      `The singularity backend cannot find ${names.join(" or ")}. Install Apptainer or load its module, ` +
        "or set terminal.singularity.program to its full path.",
    );
  }
  if (!candidates("flock", env).some(isExecutable)) {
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
export function lastWords(output: string): string {
  return output.trim().slice(-1000).replace(/\s+/g, " ").replace(/:\/\/[^\s/]*@/g, "://");
}

function candidates(name: string, { PATH = "" }: Environment): string[] {
  if (isAbsolute(name)) return [name];
  return PATH.split(":").filter((folder) => isAbsolute(folder)).map((folder) => join(folder, name));
}

function isExecutable(path: string): boolean {
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && ((mode ?? 0) & 0o111) !== 0;
  } catch {
    return false;
  }
}
