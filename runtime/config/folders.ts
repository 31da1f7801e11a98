import { join, resolve } from "node:path";
import { expandHome } from "../lib/paths.ts";
import { ConfigError } from "./config_error.ts";
import { systemReason } from "./read_text.ts";

/** The folder, in the home folder, of the workspaces that Talaria makes. */
export const WORKSPACES = "workspaces";

/** The folder, in that one, of the workspaces that clients of the HTTP API create. */
export const CREATED_WORKSPACES = "by-id";

/** The absolute path of the folder that holds `config.yaml`, `.env` and the store. It need not exist yet. */
export function resolveHome(given?: string): string {
  const home = given || folderVariable("TALARIA_HOME") || "~/.talaria";
  const userHome = folderVariable("HOME");

  if (!userHome && expandHome(home, "") !== home) {
    throw new ConfigError(`HOME is not set, so ${home} cannot be found. Set TALARIA_HOME to a folder.`);
  }
  return resolve(expandHome(home, userHome));
}

function folderVariable(name: string): string | undefined {
  try {
    return Deno.env.get(name);
  } catch (cause) {
    if (!(cause instanceof Deno.errors.InvalidData)) throw cause;
    throw new ConfigError(`${name} is not valid UTF-8. Set it to a folder whose path is.`, { cause });
  }
}

/** Returns the real, absolute path of a workspace folder, which must exist. */
export async function resolveWorkspace(folder: string): Promise<string> {
  if (folder === "") throw new ConfigError("The workspace's name is empty. Name a folder, or leave it out.");

  const stat = await Deno.stat(folder).catch(() => undefined);
  if (stat?.isDirectory) {
    return await Deno.realPath(folder).catch((cause) => {
      throw new ConfigError(`The workspace cannot be used: ${systemReason(cause)}. Rename it, or choose another.`, {
        cause,
      });
    });
  }

  const fault = stat ? "is not a folder" : "does not exist";
  throw new ConfigError(`The workspace ${resolve(folder)} ${fault}. Create it, or choose another.`);
}

/** Creates the workspace of a client for which none was named, unless it exists, and returns its real path. */
export function ownWorkspace(home: string, name: string): string {
  const folder = join(home, WORKSPACES, name);

  try {
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    return Deno.realPathSync(folder);
  } catch (cause) {
    const reason = systemReason(cause).replace(/\.$/, "");
    throw new ConfigError(`The workspace ${folder} cannot be created: ${reason}. Name another workspace.`, { cause });
  }
}
