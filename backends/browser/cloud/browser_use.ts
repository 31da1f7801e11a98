import { z } from "zod";
import { HostedService } from "../../http/hosted_service.ts";
import { ToolGateway } from "../../tool_gateway/gateway.ts";
import type { CloudDeps, CloudProvider } from "./rent_browser.ts";

/** The gateway reserves credit for a session's whole time, so its sessions are kept short. */
const GATEWAY_MINUTES = 15;

const session = z.object({ id: z.string().min(1), cdpUrl: z.unknown().optional() });

/** Browser Use's API v3, with the user's key or through the Tool Gateway. */
export function browserUse({ env, gateway, useGateway }: CloudDeps): CloudProvider {
  const ownKey = useGateway ? undefined : env.BROWSER_USE_API_KEY;
  const description = ownKey
    ? {
      title: "Browser Use",
      baseUrl: env.BROWSER_USE_BASE_URL || "https://api.browser-use.com/api/v3",
      keyAdvice: "Check BROWSER_USE_API_KEY.",
    }
    : { title: "Tool Gateway", baseUrl: gateway.originOf("browser-use"), keyAdvice: ToolGateway.ADVICE };

  const service = new HostedService(description);
  const authHeaders = async (signal: AbortSignal) => ({
    "x-browser-use-api-key": ownKey || await gateway.token(signal),
  });

  return {
    title: description.title,

    async create() {
      const { signal } = new AbortController();
      const headers = { ...await authHeaders(signal), ...!ownKey && { "x-idempotency-key": crypto.randomUUID() } };
      const json = ownKey ? {} : { timeout: GATEWAY_MINUTES };

      const { id, cdpUrl } = await service.json({ path: "/browsers", headers, json, signal }, session);
      return { id, cdpUrl };
    },

    async release(id, signal) {
      const path = `/browsers/${encodeURIComponent(id)}`;
      const headers = await authHeaders(signal);
      await service.send({ method: "PATCH", path, headers, json: { action: "stop" }, signal });
    },
  };
}
