import { z } from "zod";
import { parseWebUrl } from "../../backends/http/url_guard.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import type { WebDeps } from "../web/mod.ts";
import { type Browse, pageResult, READ_EFFECTS } from "./browse.ts";

const snapshotResult = pageResult.extend({
  snapshot: z.string(),
  element_count: z.int().describe("How many refs the snapshot has."),
  truncated: z.boolean(),
});

export function navigationTools(browse: Browse, { guard, extractor }: Pick<WebDeps, "guard" | "extractor">): Tool[] {
  return [
    defineTool({
      name: "browser_navigate",
      description: "Open a URL in the browser, and get a snapshot of the page with refs for the other browser tools. " +
        "Call this first. To only read a page, web_extract is quicker.",
      effects: READ_EFFECTS,
      input: z.strictObject({ url: z.string().min(1) }),
      output: snapshotResult.extend({ status: z.int().optional().describe("The HTTP status.") }),

      run: ({ url }, context) =>
        browse(context, async (lease) => {
          await guard.resolve(url, context.signal);
          const loaded = await lease.do("navigate", { url: parseWebUrl(url).href });
          return { ...loaded, ...await lease.snapshot(false) };
        }),
    }),

    defineTool({
      name: "browser_snapshot",
      description: "Get the page's accessibility tree as text, with refs such as e5. Take one after the page changes.",
      effects: READ_EFFECTS,
      input: z.strictObject({
        full: z.boolean().default(false).describe(
          "Keep long text and the URLs of links, and allow a far longer result.",
        ),
      }),
      output: snapshotResult,
      run: ({ full }, context) => browse(context, (lease) => lease.snapshot(full)),
    }),

    defineTool({
      name: "browser_extract",
      description: "Get the main content of the page, as it is now, in Markdown.",
      effects: READ_EFFECTS,
      input: z.strictObject({
        selector: z.string().min(1).optional().describe("A CSS selector, to get only what it matches."),
        max_chars: z.int().min(1).default(100_000),
      }),
      output: pageResult.extend({ content: z.string(), truncated: z.boolean() }),

      run: ({ selector, max_chars }, context) =>
        browse(context, async (lease) => {
          const html = await lease.do("readHtml", { selector });
          const source = {
            url: lease.pageState.url,
            contentType: "text/html; charset=utf-8",
            bytes: new TextEncoder().encode(html),
            keepsAll: selector !== undefined,
          };
          const { content } = await (await extractor.get()).extract(source, context.signal);

          return { content: content.slice(0, max_chars).toWellFormed(), truncated: content.length > max_chars };
        }),
    }),

    defineTool({
      name: "browser_get_images",
      description: "List the page's images.",
      effects: READ_EFFECTS,
      input: z.strictObject({}),
      output: pageResult.extend({
        images: z.array(z.object({ src: z.string(), alt: z.string(), width: z.int(), height: z.int() })),
        count: z.int(),
      }),

      run: (_args, context) =>
        browse(context, async (lease) => {
          const images = await lease.do("images", null);
          return { images, count: images.length };
        }),
    }),

    defineTool({
      name: "browser_scroll",
      description: "Scroll the page by most of a screen.",
      effects: READ_EFFECTS,
      input: z.strictObject({ direction: z.enum(["up", "down"]) }),
      output: pageResult.extend({
        scrolled: z.string(),
        position: z.int().optional().describe("Pixels from the top."),
        at_end: z.boolean().optional().describe("Whether it can go no further that way."),
      }),

      run: ({ direction }, context) =>
        browse(context, async (lease) => ({ scrolled: direction, ...await lease.do("scroll", { direction }) })),
    }),

    defineTool({
      name: "browser_back",
      description: "Go back a page, or from a popup to the page that opened it.",
      effects: READ_EFFECTS,
      input: z.strictObject({}),
      output: pageResult,
      run: (_args, context) => browse(context, (lease) => lease.do("back", null).then(() => ({}))),
    }),
  ];
}
