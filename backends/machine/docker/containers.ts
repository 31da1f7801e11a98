/** Single steps in the life of a container. */

import type { Socket } from "node:net";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { lifetimeCommand } from "./container_lease.ts";
import { type Docker, reasonOf, statusOf } from "./engine.ts";
import { ExecChannel } from "./exec_channel.ts";
import { LABEL, type Plan } from "./plan.ts";

/** A container that was created this long ago and never started has lost its host. */
const ABANDONED_AFTER_SECONDS = 120;

/** Starts the container that all hosts share, or finds it. The engine gives a name only once, which settles races. */
export async function startShared(docker: Docker, { name, options }: Plan): Promise<Docker.Container> {
  const container = await create(docker, { ...options, Entrypoint: lifetimeCommand("watch"), OpenStdin: true }, name)
    .catch(async (error) => {
      if (statusOf(error) !== 409) throw error;
      return docker.getContainer((await docker.getContainer(name).inspect()).Id);
    });

  await container.start().catch((error) => {
    if (statusOf(error) !== 304) throw error;
  });
  return container;
}

/** Starts a container that ends when its `lease` does, as that does when this process dies. */
export async function startLeased(
  docker: Docker,
  options: Docker.ContainerCreateOptions,
): Promise<{ container: Docker.Container; lease: ExecChannel }> {
  const input = { OpenStdin: true, StdinOnce: true, AttachStdin: true };
  const container = await create(docker, { ...options, ...input, Entrypoint: lifetimeCommand("lease") });
  let lease: ExecChannel | undefined;

  try {
    lease = new ExecChannel(
      await container.attach({ stream: true, stdin: true, stdout: true, hijack: true }) as Socket,
    );
    await container.start();
    return { container, lease };
  } catch (error) {
    await lease?.close();
    await remove(container);
    throw error;
  }
}

/** Removes a container with its unnamed volumes. What the engine cannot remove now is left to a later sweep. */
export async function remove(container: Docker.Container): Promise<void> {
  await container.remove({ force: true, v: true })
    .catch((error) => statusOf(error) === 409 && container.wait({ condition: "removed" }))
    .catch(() => {});
}

/** Removes the containers that could not remove themselves, as when the engine crashed. */
export async function sweep(docker: Docker): Promise<void> {
  const filters = { label: [LABEL], status: ["created", "exited", "dead"] };
  const dead = (await docker.listContainers({ all: true, filters }))
    .filter(({ State, Created }) => State !== "created" || Date.now() / 1000 - Created > ABANDONED_AFTER_SECONDS);

  // Without force, one that has been started meanwhile stays.
  await Promise.allSettled(dead.map(({ Id }) => docker.getContainer(Id).remove({ v: true })));
}

/** The engine makes a volume for root, and nothing in the container itself may have the right to give it away. */
export async function giveFolder(docker: Docker, plan: Plan, holder: Docker.Container, owner: string): Promise<void> {
  const { Mounts } = await holder.inspect();
  const volume = Mounts.find(({ Destination }) => Destination === plan.folder)?.Name;

  const status = await runOnce(docker, plan, ["chown", "-hR", owner, "/talaria-workspace"], {
    Binds: [`${volume}:/talaria-workspace:nocopy`],
    CapAdd: ["CHOWN", "DAC_OVERRIDE"],
  });
  if (status !== 0) {
    throw new ToolError(
      "unavailable",
      `Cannot give the volume ${volume} to ${owner}. Bind a folder at ${plan.folder}.`,
    );
  }
}

/** Under an init, a missing bash is only a container that ends. Without one, the engine says what is wrong. */
export async function requireBash(docker: Docker, plan: Plan): Promise<void> {
  const problem = await runOnce(docker, plan, ["bash", "-c", ":"], {}).then(
    (status) => status !== 0 && `it exits with ${status}`,
    (error) => /executable file|no such file/.test(reasonOf(error)) && "it has none",
  );

  if (problem) {
    throw new ToolError(
      "unavailable",
      `The image ${plan.options.Image} cannot run bash: ${problem}. Add bash to it, or choose another image.`,
    );
  }
}

async function runOnce(docker: Docker, { options }: Plan, command: string[], host: Docker.HostConfig): Promise<number> {
  const container = await create(docker, {
    Image: options.Image,
    Labels: options.Labels,
    User: "0:0",
    Entrypoint: command,
    HostConfig: { NetworkMode: "none", CapDrop: ["ALL"], SecurityOpt: ["no-new-privileges"], ...host },
  });

  try {
    await container.start();
    return (await container.wait()).StatusCode;
  } finally {
    await remove(container);
  }
}

function create(docker: Docker, options: Docker.ContainerCreateOptions, name?: string): Promise<Docker.Container> {
  // Unless the two are given apart, dockerode repeats the whole body in the address.
  return docker.createContainer({ _query: name ? { name } : {}, _body: options } as Docker.ContainerCreateOptions);
}
