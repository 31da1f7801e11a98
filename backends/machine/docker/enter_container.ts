import { setTimeout as delay } from "node:timers/promises";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { ContainerLease, NotHeld } from "./container_lease.ts";
import { giveFolder, remove, requireBash, startLeased, startShared } from "./containers.ts";
import { type Docker, isInFlux, reasonOf, statusOf } from "./engine.ts";
import type { Plan } from "./plan.ts";
import { pullImage } from "./pull_image.ts";

const RETRY_MS = 100;
const MOST_TRIES = 150;
const MOST_FAILED_HOLDS = 4;

export interface Entry {
  docker: Docker;
  plan: Plan;
  secrets: Uint8Array;
  /** Whether other hosts may use the container, and background processes keep it after this host has gone. */
  isShared: boolean;
  notify: Notify;
  signal: AbortSignal;
}

/** A running container that is ready for commands. Disposing of it removes it, unless something else holds it. */
export interface Entered extends AsyncDisposable {
  readonly container: Docker.Container;
  readonly hold: ContainerLease;
}

/** Makes or joins the planned container. Nothing of the user's runs here, so any step may be tried again. */
export async function enterContainer(entry: Entry): Promise<Entered> {
  const { docker, plan, notify, signal } = entry;
  let hasPulled = false;
  let failedHolds = 0;

  for (let tries = 1;; tries++) {
    signal.throwIfAborted();

    try {
      return await enterOnce(entry);
    } catch (error) {
      if (statusOf(error) === 404 && /^no such image/i.test(reasonOf(error)) && !hasPulled) {
        await pullImage(docker, plan.options.Image, notify, signal);
        hasPulled = true;
        continue;
      }

      const isOutOfTries = error instanceof NotHeld ? ++failedHolds === MOST_FAILED_HOLDS : tries >= MOST_TRIES;
      if (!(error instanceof NotHeld) && (!isInFlux(error) || isOutOfTries)) throw error;
      if (tries === 2 || (error instanceof NotHeld && failedHolds === 1)) await requireBash(docker, plan);
      if (isOutOfTries) throw cannotPrepare(plan, error);
    }
    await delay(RETRY_MS);
  }
}

async function enterOnce({ docker, plan, secrets, isShared }: Entry): Promise<Entered> {
  await using stack = new AsyncDisposableStack();
  let container: Docker.Container;

  if (isShared) {
    container = await startShared(docker, plan);
  } else {
    const leased = await startLeased(docker, plan.options);
    container = stack.adopt(leased.container, () => remove(container).finally(() => leased.lease.close()));
  }

  const hold = stack.adopt(await ContainerLease.take(container, plan.folder, secrets), async (hold) => {
    if (!isShared) await hold.drop();
    else if (await hold.leave()) await remove(container);
  });
  if (hold.lockedOut && plan.ownsFolder) await giveFolder(docker, plan, container, hold.lockedOut);

  const owned = stack.move();
  return { container, hold, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

function cannotPrepare({ options }: Plan, cause: unknown): ToolError {
  return new ToolError(
    "unavailable",
    `Cannot prepare a container of ${options.Image}: ${reasonOf(cause)}. ` +
      "Check the image, and the limits and binds under terminal.docker.",
    { cause },
  );
}
