import { z } from "zod";
import { HostedService, type ServiceDescription } from "../http/hosted_service.ts";
import { ToolGateway } from "../tool_gateway/gateway.ts";
import type { Hit, SearchRequest } from "./providers.ts";

const hit = z.object({ url: z.string(), title: z.string().nullish(), description: z.string().nullish() });
const answer = z.object({ data: z.object({ web: z.array(hit).default([]) }) });

/** With one's own key, or at one's own instance, which may need none. */
export async function* searchFirecrawl(request: SearchRequest): AsyncIterable<Hit[]> {
  const { FIRECRAWL_API_KEY: key, FIRECRAWL_BASE_URL, FIRECRAWL_API_URL } = request.env;
  const baseUrl = FIRECRAWL_BASE_URL || FIRECRAWL_API_URL || "https://api.firecrawl.dev";

  yield await ask({ title: "Firecrawl", baseUrl, keyAdvice: "Check FIRECRAWL_API_KEY." }, key, request);
}

export async function* searchGateway(request: SearchRequest): AsyncIterable<Hit[]> {
  const { gateway, signal } = request;
  const about = { title: "Tool Gateway", baseUrl: gateway.originOf("firecrawl"), keyAdvice: ToolGateway.ADVICE };

  yield await ask(about, await gateway.token(signal), request);
}

async function ask(about: ServiceDescription, key: string | undefined, request: SearchRequest): Promise<Hit[]> {
  const { query, limit, timeoutSeconds, signal } = request;
  const headers = key ? { authorization: `Bearer ${key}` } : undefined;
  const service = new HostedService({ ...about, headers, timeoutSeconds });

  const { data } = await service.json({ path: "/v2/search", json: { query, limit }, signal }, answer);
  return data.web;
}
