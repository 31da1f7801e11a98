import type { RemoteDeps, RemoteTransport } from "../remote/transport.ts";
import type { DockerConfig } from "./config.ts";
import { DockerRemote } from "./docker_remote.ts";
import { engineAt } from "./engine.ts";
import { planContainer } from "./plan.ts";
import { packSecrets } from "./secrets.ts";

/** Makes or joins the workspace's container, pulling its image if the engine lacks it. */
export async function openDocker(deps: RemoteDeps<DockerConfig>): Promise<RemoteTransport> {
  const { config, env, throwaway, notify, signal } = deps;
  const remote = new DockerRemote(engineAt(config.host, env), {
    plan: planContainer(deps),
    secrets: await packSecrets(deps),
    isShared: throwaway === undefined,
    isPersistent: config.persistent ?? true,
    notify,
  });

  try {
    await remote.open(signal);
    return remote;
  } catch (error) {
    await remote[Symbol.asyncDispose]();
    throw error;
  }
}
