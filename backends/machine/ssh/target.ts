import { homedir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { expandHome } from "../../../runtime/lib/paths.ts";
import type { RemoteDeps } from "../remote/transport.ts";
import type { SshConfig } from "./config.ts";

/** The settings, with their defaults applied and their paths made absolute. */
export interface Target extends SshConfig {
  host: string;
  user: string;
  port: number;
  known_hosts: string;
  /** The user's own `.ssh`. */
  keyFolder: string;
  agentSocket?: string;
  /** How messages name it. */
  label: string;
}

export function targetOf({ config, env }: Pick<RemoteDeps<SshConfig>, "config" | "env">): Target {
  const { host, port = 22 } = config;
  if (!host) throw new ToolError("unavailable", "The ssh backend has no host. Set terminal.ssh.host.");
  if (/[\s@,*?!#|]/.test(host)) {
    throw new ToolError(
      "unavailable",
      "terminal.ssh.host must be one name or address. The user goes in terminal.ssh.user.",
    );
  }

  const home = env.HOME || homedir();
  const absolute = (path: string) => resolve(expandHome(path, home));
  const user = config.user || env.USER || userInfo().username;

  return {
    ...config,
    host,
    user,
    port,
    identity_file: config.identity_file && absolute(config.identity_file),
    known_hosts: absolute(config.known_hosts || "~/.ssh/known_hosts"),
    keyFolder: join(home, ".ssh"),
    agentSocket: env.SSH_AUTH_SOCK,
    label: `${user}@${host}:${port}`,
  };
}
