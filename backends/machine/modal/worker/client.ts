import { AlreadyExistsError, ModalClient, NotFoundError, type Sandbox } from "modal";
import { z } from "zod";
import { messageOf, ToolError } from "../../../../runtime/lib/errors.ts";
import { sha256 } from "../../../../runtime/lib/hash.ts";
import type { Notify } from "../../../../runtime/lib/notice.ts";
import type { Plan } from "../plan.ts";

const SIGN_IN = "Run `modal token new`, or set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET with `talaria config set`.";

const GRPC_STATUS = { notFound: 5, permissionDenied: 7, unavailable: 14, unauthenticated: 16 } as const;

const grpcFailure = z.object({ code: z.number(), details: z.string() });

/** A client with the token of the environment, or else that of the SDK's profile file. It has not called Modal yet. */
export function createClient({ environment }: Plan, notify: Notify): ModalClient {
  const tokenId = Deno.env.get("MODAL_TOKEN_ID") || undefined;
  const tokenSecret = Deno.env.get("MODAL_TOKEN_SECRET") || undefined;
  if (!tokenId !== !tokenSecret) {
    const missing = tokenId ? "MODAL_TOKEN_SECRET" : "MODAL_TOKEN_ID";
    throw new ToolError("unavailable", `Modal's token is incomplete: ${missing} is not set. ${SIGN_IN}`);
  }

  const warn = (message: string) => notify({ level: "warning", message: `Modal: ${message}` });
  const logger = { debug() {}, info() {}, warn, error: warn };
  const client = new ModalClient({ tokenId, tokenSecret, environment, logger });

  const { profile } = client;
  if (!(profile.tokenId && profile.tokenSecret) && !profile.oauthRefreshToken) {
    throw new ToolError("unavailable", `There is no token for Modal. ${SIGN_IN}`);
  }
  return client;
}

function statusOf(error: unknown): number | undefined {
  return grpcFailure.safeParse(error).data?.code;
}

/** Turns an error of the SDK into one with a hint. `action` completes "Modal could not". */
export function explain(error: unknown, action: string): ToolError {
  if (error instanceof ToolError) return error;

  const failure = grpcFailure.safeParse(error).data;
  const reason = (failure?.details ?? messageOf(error)).trim().replace(/\.$/, "");
  const unavailable = (message: string) => new ToolError("unavailable", message, { cause: error });

  switch (failure?.code) {
    case GRPC_STATUS.unauthenticated:
    case GRPC_STATUS.permissionDenied:
      return unavailable(`Modal refused the token: ${reason}. ${SIGN_IN}`);
    case GRPC_STATUS.unavailable:
      return unavailable(`Modal cannot be reached: ${reason}. Check the network, and try again.`);
    default:
      return unavailable(`Modal could not ${action}: ${reason}. Try again, or check the settings of terminal.modal.`);
  }
}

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
