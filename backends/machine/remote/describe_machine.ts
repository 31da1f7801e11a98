/** What the config alone says of a remote machine. */

import { posix, resolve } from "node:path";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { inKeyOrder } from "../../../runtime/lib/json.ts";
import type { Bind } from "../../../runtime/tool/machine_info.ts";
import type { RemoteBackend } from "../backend_names.ts";
import type { TerminalConfig } from "../config.ts";

/** The settings that determine which machine and files are used, as opposed to how the machine behaves. */
const ADDRESS_KEYS = [
  ...["host", "port", "api_url", "region", "workspace", "app", "sandbox", "volume", "environment"],
  ...["working_dir", "binds", "mount_workspace", "data_dir"],
];

/** A string that identifies a workspace on a machine. */
export function addressOf(
  backend: RemoteBackend,
  config: TerminalConfig,
  env: Environment,
): string {
  const settings = Object.entries(config[backend]).filter(([key]) =>
    ADDRESS_KEYS.includes(key) || (key === "user" && backend === "ssh")
  );
  const engine = backend === "docker" ? env.DOCKER_HOST : undefined;
  return JSON.stringify(inKeyOrder({ ...Object.fromEntries(settings), cwd: config.cwd, engine }));
}

/** Where folders of this machine can be seen there. A machine reached by ssh may be this very one. */
export function bindsOf(
  backend: RemoteBackend,
  config: TerminalConfig,
  hostWorkspace: string,
  workspace: string,
): Bind[] {
  if (backend === "ssh") return [{ here: "/", there: "/" }];
  if (backend !== "docker" && backend !== "singularity") return [];

  const binds = config[backend].binds.map((text) => {
    const [source = "", target] = text.split(":");
    return { here: resolve(hostWorkspace, source), there: posix.resolve("/", target || source) };
  });
  return backend === "docker" && config.docker.mount_workspace
    ? [...binds, { here: hostWorkspace, there: workspace }]
    : binds;
}
