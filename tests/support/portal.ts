import { mockServer } from "./stand_in.ts";

export const oauthError = (error, status = 400) => Response.json({ error }, { status });

/**
 * Nous Portal's OAuth endpoints, based on RFC 8628 and Hermes Agent's client. A refresh token works once, and using it
 * again revokes the login. `polls` holds what the next polls get before one is granted: an error's name, or a `Response`.
 */
export function mockPortal() {
  let generation = 1;
  let isRevoked = false;

  const tokens = () => ({
    access_token: `access-token-${generation}`,
    refresh_token: `refresh-token-${generation}`,
    token_type: "Bearer",
    expires_in: 3600,
  });

  const portal = mockServer(({ method, path, text, headers }) => {
    const form = Object.fromEntries(new URLSearchParams(text));
    if (method !== "POST" || form.client_id !== "hermes-cli") return oauthError("invalid_client", 401);

    if (path === "/api/oauth/device/code") {
      if (form.scope !== "inference:invoke") return oauthError("invalid_scope");

      const page = `${portal.url}/device`;
      const where = { verification_uri: page, verification_uri_complete: `${page}?code=WXYZ-1234` };
      return { device_code: "device-code", user_code: "WXYZ-1234", ...where, expires_in: 600, interval: 0.1 };
    }
    if (path !== "/api/oauth/token") return undefined;

    if (form.grant_type === "urn:ietf:params:oauth:grant-type:device_code" && form.device_code === "device-code") {
      const next = portal.polls.shift();
      return typeof next === "string" ? oauthError(next) : next ?? tokens();
    }
    if (form.grant_type !== "refresh_token") return oauthError("unsupported_grant_type");

    isRevoked ||= headers["x-nous-refresh-token"] !== tokens().refresh_token;
    if (isRevoked) return oauthError("refresh_token_reused");
    generation++;
    return tokens();
  });
  return Object.assign(portal, { polls: [] });
}

/** The text of an `auth.json` with that portal's first tokens, which expire in so many seconds. */
export function authJson(portal, seconds, changes = {}) {
  const nous = {
    portal_base_url: portal.url,
    access_token: "access-token-1",
    refresh_token: "refresh-token-1",
    expires_at: new Date(Date.now() + seconds * 1000).toISOString().replace("Z", "000+00:00"),
    ...changes,
  };
  return JSON.stringify({ version: 1, active_provider: "nous", providers: { nous, other: { note: "kept" } } });
}
