import { z } from "zod";
import { HostedService, type ServiceDescription } from "../http/hosted_service.ts";
import { ToolGateway } from "../tool_gateway/gateway.ts";
import type { Hit, SearchRequest } from "./provider.ts";

const hit = z.object({ url: z.string(), title: z.string().nullish(), description: z.string().nullish() });
const responseSchema = z.object({ data: z.object({ web: z.array(hit).default([]) }) });

/** Uses the user's API key, or a self-hosted instance, which may need no key. */
export async function* search(request: SearchRequest): AsyncIterable<Hit[]> {
  const { FIRECRAWL_API_KEY: key, FIRECRAWL_BASE_URL, FIRECRAWL_API_URL } = request.env;
  const baseUrl = FIRECRAWL_BASE_URL || FIRECRAWL_API_URL || "https://api.firecrawl.dev";

  yield await searchAt({ title: "Firecrawl", baseUrl, keyAdvice: "Check FIRECRAWL_API_KEY." }, key, request);
}

export async function* searchThroughGateway(request: SearchRequest): AsyncIterable<Hit[]> {
  const { gateway, signal } = request;
  const description = { title: "Tool Gateway", baseUrl: gateway.originOf("firecrawl"), keyAdvice: ToolGateway.ADVICE };

  yield await searchAt(description, await gateway.token(signal), request);
}

async function searchAt(
  description: ServiceDescription,
  key: string | undefined,
  request: SearchRequest,
): Promise<Hit[]> {
  const { query, limit, timeoutSeconds, signal } = request;
  const headers = key ? { authorization: `Bearer ${key}` } : undefined;
  const service = new HostedService({ ...description, headers, timeoutSeconds });

  const { data } = await service.json({ path: "/v2/search", json: { query, limit }, signal }, responseSchema);
  return data.web;
}
