/** Single steps in the life of a container. */

import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { lifetimeCommand } from "./container_lease.ts";
import { type Docker, reasonOf, statusOf } from "./engine.ts";
import { ExecChannel } from "./exec_channel.ts";
import { LABEL, type Plan } from "./plan.ts";

/** A container that was created this long ago and never started is assumed to have lost its host. */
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

/** Starts a container that ends when its `lease` channel closes, which also happens if this process dies. */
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

/** Changes the owner of the workspace volume. The engine creates it for root, and the container may lack CAP_CHOWN. */
export async function chownWorkspace(
  docker: Docker,
  plan: Plan,
  holder: Docker.Container,
  owner: string,
): Promise<void> {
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

/**
 * Under an init process, a missing bash only makes the container exit. Run without one, the engine reports the cause.
 */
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
  // Unless query and body are given separately, dockerode repeats the whole body in the URL.
  return docker.createContainer({ _query: name ? { name } : {}, _body: options } as Docker.ContainerCreateOptions);
}

const REPORT_EVERY_MS = 2000;

interface PullEvent {
  id?: string;
  status?: string;
  error?: string;
  progressDetail?: { current?: number };
}

/** Has the engine fetch an image, and reports each finished layer, and the bytes so far in between. */
export async function pullImage(docker: Docker, image: string, notify: Notify, signal: AbortSignal): Promise<void> {
  const report = (message: string) => notify({ level: "progress", message });
  const received = new Map<string, number>();
  let finished = 0;
  let reportedAt = Date.now();

  report(`Pulling the image ${image}.`);
  try {
    const events = await docker.pull(image, { abortSignal: signal });

    for await (const line of createInterface({ input: events })) {
      const { id = "", status, error, progressDetail }: PullEvent = JSON.parse(line || "{}");
      if (error) throw new Error(error);

      if (status === "Pulling fs layer") received.set(id, 0);
      if (status === "Downloading") received.set(id, progressDetail?.current ?? 0);
      if (status === "Pull complete") finished++;
      else if (Date.now() - reportedAt < REPORT_EVERY_MS) continue;

      const megabytes = received.values().reduce((sum, bytes) => sum + bytes, 0) / 1e6;
      report(`Pulling ${image}: ${finished} of ${received.size} layers, ${megabytes.toFixed(1)} MB.`);
      reportedAt = Date.now();
    }
  } catch (error) {
    throw new ToolError(
      "unavailable",
      `The engine does not have the image ${image} and cannot pull it: ${reasonOf(error)}. ` +
        "Check its name. If its registry needs a login, fetch it first with docker pull.",
      { cause: error },
    );
  }
}
