import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { sentence } from "../http/failure_text.ts";
import { HostedService } from "../http/hosted_service.ts";
import { type Hit, quoteBangs, type SearchRequest } from "./provider.ts";

const responseSchema = z.object({
  results: z.array(z.object({ url: z.string().nullish(), title: z.string().nullish(), content: z.string().nullish() })),
  unresponsive_engines: z.array(z.array(z.unknown())).default([]),
});

export async function* search(request: SearchRequest): AsyncIterable<Hit[]> {
  const { credential: address, timeoutSeconds, signal } = request;
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new ToolError("unavailable", "SEARXNG_URL is not a whole URL. Start it with https:// or http://.");
  }

  const service = new HostedService({
    title: "SearXNG",
    baseUrl: address.replace(/(?<!\/)\/search\/?$/, ""),
    keyAdvice: "Check SEARXNG_URL, and that search.formats in its settings.yml has json.",
    timeoutSeconds,
  });

  for (let pageno = 1;; pageno++) {
    const query = { q: quoteBangs(request.query), format: "json", pageno };
    const { results, unresponsive_engines: down } = await service.json(
      { path: "/search", query, signal },
      responseSchema,
    );

    // SearXNG returns 200 even when all its engines failed.
    if (pageno === 1 && results.length === 0 && down.length > 0) {
      const reasons = sentence(down.map(([engine, reason]) => `${engine} (${reason})`).join(", "));
      throw new ToolError("failed", `SearXNG found nothing, and these of its engines failed: ${reasons}`);
    }
    yield results.map(({ url, title, content }) => ({ url: url ?? "", title, description: content }));
  }
}
