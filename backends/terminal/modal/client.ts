import { ModalClient, type ModalClientParams } from "modal";
import { z } from "zod";
import { messageOf, ToolError } from "../../../runtime/tool_error.ts";
import type { RemoteNeeds } from "../../remote/remote.ts";
import type { ModalConfig } from "./config.ts";

const SIGN_IN = "Run `modal token new`, or set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET with `talaria config set`.";

/** The SDK takes these from the process's environment alone, which lacks what `.env` holds. */
const AMBIENT = ["MODAL_SERVER_URL", "MODAL_PROFILE"];

export const GRPC_STATUS = { notFound: 5, permissionDenied: 7, unavailable: 14, unauthenticated: 16 } as const;

const grpcFailure = z.object({ code: z.number(), details: z.string() });

/** A client with the token of `env`, or else that of the SDK's profile file. It has not called Modal yet. */
export function createClient({ config, env, notify }: RemoteNeeds<ModalConfig>): ModalClient {
  const tokenId = env.MODAL_TOKEN_ID || undefined;
  const tokenSecret = env.MODAL_TOKEN_SECRET || undefined;
  if (!tokenId !== !tokenSecret) {
    const missing = tokenId ? "MODAL_TOKEN_SECRET" : "MODAL_TOKEN_ID";
    throw new ToolError("unavailable", `Modal's token is incomplete: ${missing} is not set. ${SIGN_IN}`);
  }

  // The SDK's own logger prints, and standard output may be carrying a protocol.
  const warn = (message: string) => notify({ level: "warning", message: `Modal: ${message}` });
  const logger = { debug() {}, info() {}, warn, error: warn };
  const environment = config.environment ?? env.MODAL_ENVIRONMENT;
  const client = constructWith(env, { tokenId, tokenSecret, environment, logger });

  const { profile } = client;
  if (!(profile.tokenId && profile.tokenSecret) && !profile.oauthRefreshToken) {
    throw new ToolError("unavailable", `There is no token for Modal. ${SIGN_IN}`);
  }
  return client;
}

function constructWith(env: Readonly<Record<string, string>>, params: ModalClientParams): ModalClient {
  const lent = AMBIENT.flatMap((name) => {
    const [value, before] = [env[name], Deno.env.get(name)];
    return value && value !== before ? [{ name, value, before }] : [];
  });

  try {
    for (const { name, value } of lent) Deno.env.set(name, value);
    return new ModalClient(params);
  } catch (error) {
    throw explain(error, "be set up");
  } finally {
    for (const { name, before } of lent) {
      if (before === undefined) Deno.env.delete(name);
      else Deno.env.set(name, before);
    }
  }
}

export function statusOf(error: unknown): number | undefined {
  return grpcFailure.safeParse(error).data?.code;
}

/** A failure of the SDK, with its way out. `action` completes "Modal could not". */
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
