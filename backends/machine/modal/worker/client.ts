import { ModalClient } from "modal";
import { z } from "zod";
import { messageOf, ToolError } from "../../../../runtime/lib/errors.ts";
import type { Notify } from "../../../../runtime/lib/notice.ts";
import type { Plan } from "../plan.ts";

const SIGN_IN = "Run `modal token new`, or set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET with `talaria config set`.";

export const GRPC_STATUS = { notFound: 5, permissionDenied: 7, unavailable: 14, unauthenticated: 16 } as const;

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
