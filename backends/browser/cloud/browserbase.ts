import { z } from "zod";
import { HostedService } from "../../http/hosted_service.ts";
import type { CloudDeps, CloudProvider } from "./rent_browser.ts";

const session = z.object({ id: z.string().min(1), connectUrl: z.unknown().optional() });

/**
 * Browserbase's sessions. Each lasts for the project's default time at most. Its SDK is not used: with DEBUG=true that
 * prints to stdout, which may be carrying a result or a protocol.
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
