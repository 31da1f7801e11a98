import type { Client, RequestOptions, Tool as McpTool } from "@modelcontextprotocol/client";
import { z } from "zod";

/** A server that pages for ever would otherwise fill the host. */
export const MAX_PAGES = 1000;

const text = z.string().optional().catch(undefined);

/** What a tool gets wrong is left out. The SDK would refuse the whole list for it. */
const listedTool = z.object({
  name: z.string(),
  title: text,
  description: text,
  inputSchema: z.looseObject({}).catch({}).transform((schema) => ({ ...schema, type: "object" as const })),
  outputSchema: z.looseObject({}).optional().catch(undefined),
  annotations: z.object({ readOnlyHint: z.boolean() }).optional().catch(undefined),
});

const page = z.looseObject({ tools: z.array(listedTool.optional().catch(undefined)), nextCursor: text });

/** Every tool of a server that has a name to be called by. */
export async function listTools(client: Client, options: RequestOptions): Promise<McpTool[]> {
  if (!client.getServerCapabilities()?.tools) return [];

  const pages: (McpTool | undefined)[][] = [];
  let cursor: string | undefined;

  while (pages.length < MAX_PAGES) {
    const request = { method: "tools/list", ...cursor !== undefined && { params: { cursor } } };
    const { tools, nextCursor }: z.output<typeof page> = await client.request(request, page, options);

    pages.push(tools);
    if (nextCursor === undefined || nextCursor === cursor) return pages.flat().filter((tool) => tool !== undefined);
    cursor = nextCursor;
  }
  throw new Error(`Its list of tools does not end within ${MAX_PAGES} pages`);
}
