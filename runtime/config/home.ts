import { join, resolve } from "node:path";
import { ConfigError } from "./config_error.ts";

/** The absolute path of the folder that holds `config.yaml`, `.env` and the store. It need not exist yet. */
export function resolveHome(given?: string): string {
  const home = given || Deno.env.get("TALARIA_HOME") || "~/.talaria";
  if (home !== "~" && !home.startsWith("~/")) return resolve(home);

  const userHome = Deno.env.get("HOME");
  if (!userHome) throw new ConfigError(`HOME is not set, so ${home} cannot be found. Set TALARIA_HOME to a folder.`);
  return resolve(join(userHome, home.slice(1)));
}
