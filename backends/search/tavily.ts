import { z } from "zod";
import { HostedService } from "../http/hosted_service.ts";
import type { Hit, SearchRequest } from "./provider.ts";

/** Tavily has no second page. */
const MAX_RESULTS = 20;

const responseSchema = z.object({
  results: z.array(z.object({ url: z.string(), title: z.string().nullish(), content: z.string().nullish() })),
});

export async function* search(request: SearchRequest): AsyncIterable<Hit[]> {
  const { query, limit, credential, env, timeoutSeconds, signal } = request;
  const service = new HostedService({
    title: "Tavily",
    baseUrl: env.TAVILY_BASE_URL || "https://api.tavily.com",
    keyAdvice: "Check TAVILY_API_KEY.",
    headers: { authorization: `Bearer ${credential}` },
    timeoutSeconds,
  });

  const json = { query, max_results: Math.min(limit, MAX_RESULTS) };
  const { results } = await service.json({ path: "/search", json, signal }, responseSchema);
  yield results.map(({ url, title, content }) => ({ url, title, description: content }));
}
