import { unescape } from "node:querystring";
import { TIMEOUT_SECONDS, type WebhookTransport } from "../../runtime/apps/webhooks/transport.ts";
import type { SecurityConfig } from "./config.ts";
import { retryAfter } from "./message.ts";
import { UrlGuard } from "./url_guard.ts";

export function webhookTransport(config: SecurityConfig): WebhookTransport {
  const guard = new UrlGuard(config);

  return {
    check: async (url, signal) => void await guard.resolve(url, signal),

    async post(url, headers, body, signal) {
      const { guardedFetch } = await import("./guarded_fetch.ts");
      const response = await guardedFetch(guard, {
        url,
        method: "POST",
        headers: { ...headers, ...basicAuthorization(new URL(url)) },
        body: new TextEncoder().encode(body),
        followRedirects: false,
        maxBytes: 0,
        skipsBody: true,
        timeoutSeconds: TIMEOUT_SECONDS,
        signal,
      });
      return { status: response.status, retryAfterSeconds: retryAfter(Object.fromEntries(response.headers)) };
    },
  };
}

/** A user and password in a URL are sent as curl sends them. */
function basicAuthorization({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { authorization: `Basic ${new TextEncoder().encode(unescape(`${username}:${password}`)).toBase64()}` };
}
