import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { ServiceError } from "../hosted_service.ts";
import {
  type OAuthClient,
  oauthCodeOf,
  type OAuthProvider,
  oauthService,
  TokenEndpoint,
  type Tokens,
} from "./token_endpoint.ts";

const GRANT_TYPE = "urn:ietf:params:oauth:grant-type:device_code";
const SLOW_DOWN_SECONDS = 5;
const MIN_INTERVAL_SECONDS = 0.05;
const MAX_FAILURES_IN_A_ROW = 5;

/** These are printed on a terminal. */
const printable = z.string().regex(/^\P{C}+$/u, "Expected printable text");

const deviceCode = z.object({
  device_code: z.string(),
  user_code: printable,
  verification_uri: printable,
  verification_uri_complete: printable.nullish(),
  expires_in: z.coerce.number().positive(),
  interval: z.coerce.number().max(3600).default(5),
});

export interface DeviceLogin {
  client: OAuthClient;
  deviceCodeUrl: string;
  scope: string;
  /** Tells the user where to go, and which code to confirm there. */
  onCode(prompt: { url: string; code: string }): void;
  signal: AbortSignal;
  pause?(seconds: number): Promise<void>;
}

/** The device flow of RFC 8628: gives the tokens once the user has approved, in a browser on any machine. */
export async function deviceLogin(provider: OAuthProvider, options: DeviceLogin): Promise<Tokens> {
  const { client, deviceCodeUrl, scope, onCode, signal } = options;
  const { pause = (seconds: number) => sleep(seconds * 1000, undefined, { signal }) } = options;

  const body = new URLSearchParams({ client_id: client.clientId, scope });
  const issued = await oauthService(provider, deviceCodeUrl).json({ path: "", body, signal }, deviceCode);
  onCode({ url: issued.verification_uri_complete ?? issued.verification_uri, code: issued.user_code });

  const endpoint = new TokenEndpoint(provider, client);
  const deadline = Date.now() + issued.expires_in * 1000;
  let interval = Math.max(issued.interval, MIN_INTERVAL_SECONDS);
  let failures = 0;

  while (Date.now() < deadline) {
    await pause(interval * 2 ** failures);

    try {
      return await endpoint.grant({ grant_type: GRANT_TYPE, device_code: issued.device_code }, signal);
    } catch (error) {
      signal.throwIfAborted();

      const code = oauthCodeOf(error);
      if (code === "expired_token") break;
      if (code === "access_denied") throw new ToolError("denied", `The login was declined at ${provider.title}.`);
      if (code === "slow_down") interval += SLOW_DOWN_SECONDS;

      if (code === "slow_down" || code === "authorization_pending") failures = 0;
      else if (!isTransient(error) || ++failures === MAX_FAILURES_IN_A_ROW) throw error;
    }
  }
  throw new ToolError("timeout", `The code expired before it was confirmed. ${provider.advice}`);
}

/** A temporary failure should not end a login that the user has started. */
function isTransient(error: unknown): boolean {
  return !(error instanceof ServiceError) || error.status === 429 || error.status >= 500;
}
