import { z } from "zod";
import { HostedService } from "../../http/hosted_service.ts";
import type { CloudDeps, CloudProvider } from "./rent_browser.ts";

const session = z.object({ id: z.string().min(1), connectUrl: z.unknown().optional() });

/**
 * Browserbase's sessions, each limited to the project's default duration. Its SDK is not used, because with DEBUG=true
 * it prints to stdout, which may be carrying a result or a protocol.
 */
export function browserbase({ env }: CloudDeps): CloudProvider {
  const title = "Browserbase";
  const projectId = env.BROWSERBASE_PROJECT_ID || undefined;
  const service = new HostedService({
    title,
    baseUrl: env.BROWSERBASE_BASE_URL || "https://api.browserbase.com",
    keyAdvice: "Check BROWSERBASE_API_KEY.",
    headers: { "x-bb-api-key": env.BROWSERBASE_API_KEY ?? "" },
  });

  return {
    title,

    async create() {
      const { signal } = new AbortController();
      const { id, connectUrl } = await service.json({ path: "/v1/sessions", json: { projectId }, signal }, session);
      return { id, cdpUrl: connectUrl };
    },

    async release(id, signal) {
      const json = { status: "REQUEST_RELEASE", projectId };
      await service.send({ path: `/v1/sessions/${encodeURIComponent(id)}`, json, signal });
    },
  };
}
