import { setTimeout as delay } from "node:timers/promises";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { ContainerLease, LeaseError } from "./container_lease.ts";
import { chownWorkspace, pullImage, remove, requireBash, startLeased, startShared } from "./containers.ts";
import { type Docker, isTransient, reasonOf, statusOf } from "./engine.ts";
import type { Plan } from "./plan.ts";

const RETRY_MS = 100;
const MAX_ATTEMPTS = 150;
const MAX_FAILED_LEASES = 4;

export interface EnterOptions {
  docker: Docker;
  plan: Plan;
  secrets: Uint8Array;
  /** Whether other hosts may use the container, and background processes keep it after this host has gone. */
  isShared: boolean;
  notify: Notify;
  signal: AbortSignal;
}

/** A running container that is ready for commands. Disposing of it removes it, unless something else holds it. */
export interface EnteredContainer extends AsyncDisposable {
  readonly container: Docker.Container;
  readonly lease: ContainerLease;
}

/** Makes or joins the planned container. Nothing of the user's runs here, so any step may be tried again. */
export async function enterContainer(options: EnterOptions): Promise<EnteredContainer> {
  const { docker, plan, notify, signal } = options;
  let hasPulled = false;
  let failedLeases = 0;

  for (let tries = 1;; tries++) {
    signal.throwIfAborted();

    try {
      return await enterOnce(options);
    } catch (error) {
      if (statusOf(error) === 404 && /^no such image/i.test(reasonOf(error)) && !hasPulled) {
        await pullImage(docker, plan.options.Image, notify, signal);
        hasPulled = true;
        continue;
      }

      const isLastAttempt = error instanceof LeaseError ? ++failedLeases === MAX_FAILED_LEASES : tries >= MAX_ATTEMPTS;
      if (!(error instanceof LeaseError) && (!isTransient(error) || isLastAttempt)) throw error;
      if (tries === 2 || (error instanceof LeaseError && failedLeases === 1)) await requireBash(docker, plan);
      if (isLastAttempt) throw cannotPrepare(plan, error);
    }
    await delay(RETRY_MS);
  }
}

async function enterOnce({ docker, plan, secrets, isShared }: EnterOptions): Promise<EnteredContainer> {
  await using stack = new AsyncDisposableStack();
  let container: Docker.Container;

  if (isShared) {
    container = await startShared(docker, plan);
  } else {
    const leased = await startLeased(docker, plan.options);
    container = stack.adopt(leased.container, () => remove(container).finally(() => leased.lease.close()));
  }

  const lease = stack.adopt(await ContainerLease.take(container, plan.folder, secrets), async (lease) => {
    if (!isShared) await lease.drop();
    else if (await lease.leave()) await remove(container);
  });
  if (lease.ownerToSet && plan.ownsFolder) await chownWorkspace(docker, plan, container, lease.ownerToSet);

  const owned = stack.move();
  return { container, lease, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

function cannotPrepare({ options }: Plan, cause: unknown): ToolError {
  return new ToolError(
    "unavailable",
    `Cannot prepare a container of ${options.Image}: ${reasonOf(cause)}. ` +
      "Check the image, and the limits and binds under terminal.docker.",
    { cause },
  );
}
