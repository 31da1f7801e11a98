import type { Environment } from "../../runtime/lib/environment.ts";
import type { Entry } from "../http/oauth/auth_store.ts";
import type { DeviceLogin } from "../http/oauth/device_login.ts";
import { type Login, textOf } from "../http/oauth/login.ts";
import type { OAuthProvider } from "../http/oauth/token_endpoint.ts";

const PORTAL_URL = "https://portal.nousresearch.com";

/** The portal's public OAuth client, which is the one that Hermes Agent uses. */
const CLIENT_ID = "hermes-cli";
const SCOPE = "inference:invoke";

export function nousPortal(env: Environment): OAuthProvider {
  return {
    name: "nous",
    title: "Nous Portal",
    advice: "Log in with `talaria model --login`.",
    clientOf: (entry) => ({
      tokenUrl: `${portalUrl(env, entry)}/api/oauth/token`,
      clientId: textOf(entry.client_id) ?? (env.NOUS_CLIENT_ID || CLIENT_ID),
      refreshHeader: "x-nous-refresh-token",
    }),
  };
}

/** Has the user approve a new login in a browser, and stores it. */
export async function logInToPortal(
  login: Login,
  env: Environment,
  options: Pick<DeviceLogin, "onCode" | "signal" | "pause">,
): Promise<void> {
  const { deviceLogin } = await import("../http/oauth/device_login.ts");
  const portal = portalUrl(env);
  const client = login.provider.clientOf({});
  login.checkCanSave();

  const deviceCodeUrl = `${portal}/api/oauth/device/code`;
  const tokens = await deviceLogin(login.provider, { ...options, client, deviceCodeUrl, scope: SCOPE });
  await login.save({ portal_base_url: portal, client_id: client.clientId, scope: SCOPE, ...tokens });
}

function portalUrl(env: Environment, { portal_base_url: issuer }: Entry = {}): string {
  return (env.NOUS_PORTAL_BASE_URL || env.HERMES_PORTAL_BASE_URL || textOf(issuer) || PORTAL_URL).replace(/\/+$/, "");
}
