import { APIError, Browserbase, type ClientOptions } from "@browserbasehq/sdk";
import { z } from "zod";
import { HostedService } from "../../http/hosted_service.ts";
import { retryAfter } from "../../http/retry_after.ts";
import type { CloudNeeds } from "./mod.ts";
import type { CloudProvider } from "./rent_browser.ts";

const session = z.object({ id: z.string().min(1), connectUrl: z.unknown().optional() });

/** Browserbase's sessions. Each lasts for the project's default time at most. */
export function browserbase({ env }: CloudNeeds): CloudProvider {
  const title = "Browserbase";
  const baseUrl = env.BROWSERBASE_BASE_URL || "https://api.browserbase.com";
  const projectId = env.BROWSERBASE_PROJECT_ID || undefined;
  const service = new HostedService({ title, baseUrl, keyAdvice: "Check BROWSERBASE_API_KEY." });

  // With DEBUG=true the SDK prints its headers and the answers that it parses, so it is given neither to see.
  const keyedFetch: unknown = (url: string, init: RequestInit) => {
    const headers = new Headers(init.headers);
    headers.set("x-bb-api-key", env.BROWSERBASE_API_KEY ?? "");
    return fetch(url, { ...init, headers, redirect: "manual" });
  };
  const options = { apiKey: "unused", baseURL: baseUrl, maxRetries: 0, fetch: keyedFetch as ClientOptions["fetch"] };
  const { sessions } = new Browserbase(options);

  function fail(error: unknown): never {
    if (!(error instanceof APIError) || error.status === undefined) throw service.unreachable(error);
    throw service.refusal(
      error.status,
      error.error,
      retryAfter({ "retry-after": error.headers?.["retry-after"] ?? "" }),
    );
  }

  return {
    title,

    async create() {
      const answer = await sessions.create({ projectId }).asResponse().catch(fail);
      const parsed = session.safeParse(await answer.json().catch(() => undefined));
      if (!parsed.success) throw service.malformed("It names no session");

      return { id: parsed.data.id, cdpUrl: parsed.data.connectUrl };
    },

    async release(id, signal) {
      const request = sessions.update(encodeURIComponent(id), { status: "REQUEST_RELEASE", projectId }, { signal });
      await (await request.asResponse().catch(fail)).text();
    },
  };
}
