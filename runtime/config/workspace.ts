import { resolve } from "node:path";
import { ConfigError } from "./config_error.ts";

/** The real, absolute path of a folder that is to be a workspace. */
export async function resolveWorkspace(folder: string): Promise<string> {
  const stat = await Deno.stat(folder).catch(() => undefined);
  if (stat?.isDirectory) return await Deno.realPath(folder);

  const fault = stat ? "is not a folder" : "does not exist";
  throw new ConfigError(`The workspace ${resolve(folder)} ${fault}. Create it, or choose another.`);
}
