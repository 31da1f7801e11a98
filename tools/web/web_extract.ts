import { z } from "zod";
import { defineTool, type Tool } from "../../runtime/tool.ts";
import { ToolError } from "../../runtime/tool_error.ts";
import type { WebNeeds } from "./mod.ts";

const MAX_URLS = 20;

/** So that a full list of URLs fits in one result. */
const MAX_CONTENT_CHARS = 1_000_000;

const ACCEPT = "text/html, application/xhtml+xml, text/markdown, text/plain;q=0.9, */*;q=0.8";

const page = z.object({
  url: z.string().describe("As it was given."),
  final_url: z.string().optional().describe("Where it led, if elsewhere."),
  title: z.string(),
  content: z.string(),
  truncated: z.boolean().optional(),
  error: z.string().nullable(),
});

export function webExtract({ config, guard, extractor }: WebNeeds): Tool {
  async function read(url: string, signal: AbortSignal): Promise<z.input<typeof page>> {
    const { guardedFetch } = await import("../../backends/http/guarded_fetch.ts");
    const { url: { href }, status, statusText, headers, bytes } = await guardedFetch(guard, {
      url,
      headers: { accept: ACCEPT },
      maxBytes: config.max_bytes,
      timeoutSeconds: config.timeout,
      waysOut: { size: "Raise web.max_bytes.", time: "Try again, or raise web.timeout." },
      signal,
    });
    if (status >= 300) {
      const code = status === 404 || status === 410 ? "not_found" : "failed";
      throw new ToolError(code, `${href} answered ${`${status} ${statusText}`.trim()}.`);
    }

    const source = { url: href, contentType: headers.get("content-type") ?? "", bytes };
    const { title, content } = await (await extractor.get()).extract(source, signal);
    if (content.trim() === "") {
      throw new ToolError("failed", `${href} has no text. If it draws itself with scripts, use browser_navigate.`);
    }

    return {
      url,
      ...href !== new URL(url).href && { final_url: href },
      title: title.slice(0, 1000).toWellFormed(),
      content: content.slice(0, MAX_CONTENT_CHARS).toWellFormed(),
      ...content.length > MAX_CONTENT_CHARS && { truncated: true },
      error: null,
    };
  }

  return defineTool({
    name: "web_extract",
    description: "Read web pages as Markdown, without their navigation. Also reads PDF, JSON and plain text. " +
      "Give url, or several urls: then a page that fails has an error, and the rest are still read.",
    effects: ["network"],
    input: z.strictObject({
      url: z.string().optional(),
      urls: z.preprocess((given) => typeof given === "string" ? [given] : given, z.array(z.string()).max(MAX_URLS))
        .optional(),
    }).refine(({ url, urls = [] }) => url !== undefined || urls.length > 0, "Give url, or a list of urls"),
    output: z.object({ results: z.array(page) }),

    async run({ url, urls = [] }, { signal }) {
      if (url !== undefined && urls.length === 0) return { results: [await read(url, signal)] };

      const all = url === undefined || urls.includes(url) ? urls : [url, ...urls];
      const results = await Promise.all(
        all.map((url) =>
          read(url, signal).catch((thrown) => ({ url, title: "", content: "", error: ToolError.from(thrown).message }))
        ),
      );
      signal.throwIfAborted();
      return { results };
    },
  });
}
