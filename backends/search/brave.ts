import { DomUtils, parseDocument } from "htmlparser2";
import { z } from "zod";
import { HostedService, ServiceError } from "../http/hosted_service.ts";
import type { Hit, SearchRequest } from "./provider.ts";

const MAX_COUNT = 20;

/** Brave's offset counts pages, not results. */
const MAX_OFFSET = 9;

const hit = z.object({ url: z.string(), title: z.string().nullish(), description: z.string().nullish() });
const responseSchema = z.object({
  type: z.literal("search"),
  query: z.object({ more_results_available: z.boolean().nullish() }).nullish(),
  web: z.object({ results: z.array(hit) }).nullish(),
});

const badKey = z.object({ error: z.object({ code: z.literal("SUBSCRIPTION_TOKEN_INVALID") }) });

export async function* search(request: SearchRequest): AsyncIterable<Hit[]> {
  const { query: q, limit, credential, env, timeoutSeconds, signal } = request;
  const keyAdvice = `Check ${env.BRAVE_API_KEY ? "BRAVE_API_KEY" : "BRAVE_SEARCH_API_KEY"}.`;
  const service = new HostedService({
    title: "Brave",
    baseUrl: env.BRAVE_BASE_URL || "https://api.search.brave.com",
    keyAdvice,
    headers: { accept: "application/json", "x-subscription-token": credential },
    timeoutSeconds,
    waitIn: (_body, headers) => secondsUntilQuotaReset(headers),
  });

  for (let offset = 0; offset <= MAX_OFFSET; offset++) {
    const query = { q, count: Math.min(limit, MAX_COUNT), offset, result_filter: "web,query", text_decorations: false };
    const page = await service.json({ path: "/res/v1/web/search", query, signal }, responseSchema).catch((error) => {
      // Brave rejects a bad key with 422.
      if (!(error instanceof ServiceError && error.status === 422 && badKey.safeParse(error.body).success)) {
        throw error;
      }
      throw new ServiceError("unavailable", `${error.message} ${keyAdvice}`, error.status, error.body);
    });

    const hits = page.web?.results ?? [];
    yield hits.map(({ url, title, description }) => ({
      url,
      title: plainText(title),
      description: plainText(description),
    }));
    if (!page.query?.more_results_available) return;
  }
}

/** Each header lists one number per window, such as the second and the month. A limit of 0 means no limit. */
function secondsUntilQuotaReset(headers: Headers): number | undefined {
  const numbers = (name: string) => headers.get(`x-ratelimit-${name}`)?.split(",").map(Number) ?? [];
  const [limits, remaining, resets] = [numbers("limit"), numbers("remaining"), numbers("reset")];

  const waits = resets.filter((_, window) => window === 0 || (remaining[window] === 0 && limits[window] !== 0));
  return waits.length > 0 && waits.every(Number.isFinite) ? Math.max(...waits) : undefined;
}

/** Brave's text has entities, and at times highlights. Any other `<` is the page's own, as in `Vec<T>`. */
function plainText(text: Hit["title"]): string {
  return DomUtils.textContent(parseDocument((text ?? "").replace(/<\/?strong>/g, "").replaceAll("<", "&lt;")));
}
