import { AlreadyExistsError, type ModalClient, NotFoundError, type Sandbox } from "modal";
import { sha256 } from "../../../../runtime/lib/hash.ts";
import type { Notify } from "../../../../runtime/lib/notice.ts";
import type { Plan } from "../plan.ts";
import { GRPC_STATUS, statusOf } from "./client.ts";

const PLAN_TAG = "talaria-settings";

/** The running sandbox of the plan's name, or else a new one. */
export async function findOrCreate(client: ModalClient, plan: Plan, notify: Notify): Promise<Sandbox> {
  const found = await find(client, plan, notify);
  if (found) return found;

  try {
    return await create(client, plan, notify);
  } catch (error) {
    // Another host may have been quicker.
    const theirs = error instanceof AlreadyExistsError ? await find(client, plan, notify) : undefined;
    if (!theirs) throw error;
    return theirs;
  }
}

export async function isRunning(sandbox: Sandbox): Promise<boolean> {
  try {
    return await sandbox.poll() === null;
  } catch (error) {
    if (statusOf(error) === GRPC_STATUS.notFound) return false;
    throw error;
  }
}

async function find(client: ModalClient, plan: Plan, notify: Notify): Promise<Sandbox | undefined> {
  if (!plan.kept) return undefined;

  const sandbox = await client.sandboxes.fromName(plan.app, plan.kept.name).catch((error: unknown) => {
    if (!(error instanceof NotFoundError)) throw error;
  });
  if (!sandbox) return undefined;

  if ((await sandbox.getTags())[PLAN_TAG] !== digestOf(plan)) {
    const message = `The Modal sandbox ${plan.kept.name} is running with other settings. The present ones, ` +
      "and with them the place of the Volume, apply once it has ended.";
    notify({ level: "warning", message });
  }
  return sandbox;
}

async function create(client: ModalClient, plan: Plan, notify: Notify): Promise<Sandbox> {
  const { kept } = plan;
  const app = await client.apps.fromName(plan.app, { createIfMissing: true });
  const volumes = kept && { [kept.mountPath]: await client.volumes.fromName(kept.volume, { createIfMissing: true }) };

  notify({ level: "progress", message: `Starting a Modal sandbox from ${plan.image}` });
  return await client.sandboxes.create(app, client.images.fromRegistry(plan.image), {
    ...plan.limits,
    // The image's own command might end, and the sandbox with it.
    command: ["sleep", "infinity"],
    name: kept?.name,
    volumes,
    tags: { [PLAN_TAG]: digestOf(plan) },
  });
}

function digestOf(plan: Plan): string {
  return sha256(JSON.stringify(plan)).slice(0, 12);
}
