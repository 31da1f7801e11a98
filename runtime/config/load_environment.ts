import { join } from "node:path";
import { withUnixLineEnds } from "./decode_text.ts";
import { parseDotenv } from "./dotenv.ts";
import { readTextFile } from "./read_text.ts";

export interface LoadedEnvironment {
  /** What `.env` in the home folder sets. */
  secrets: Record<string, string>;
  /** The secrets, overlaid by the process's own variables. */
  env: Record<string, string>;
  warnings: string[];
}

export async function loadEnvironment(home: string): Promise<LoadedEnvironment> {
  const file = join(home, ".env");
  const { values: secrets, badLines } = parseDotenv(withUnixLineEnds(await readTextFile(file) ?? ""));

  const warnings = badLines.slice(0, 3)
    .map((line) => `${file}:${line}: Ignored. Expected NAME=value, with any quotes closed.`);
  const env = { ...secrets, ...Deno.env.toObject() };
  return { secrets, env: env.USER && env.HOME ? env : { ...accountVariables(), ...env }, warnings };
}

/** A login sets these, but a container or a service manager may not. */
function accountVariables(): Record<string, string> {
  try {
    const { username, homedir } = process.getBuiltinModule("node:os").userInfo();
    return { USER: username, HOME: homedir };
  } catch {
    return {};
  }
}
