import type { CallToolResult, Client, RequestOptions, Tool as McpTool } from "@modelcontextprotocol/client";
import { z } from "zod";
import type { McpServerConfig } from "../../backends/mcp/config.ts";
import type { McpServer } from "../../backends/mcp/mcp_server.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { parseForRelay, stringifyJson } from "../../runtime/lib/json.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { embedded, inputOf } from "./foreign_schema.ts";

/** How the official SDKs word a refusal of arguments that they give as a result. */
const BAD_ARGUMENTS = /^(MCP error -32602|Input validation error)/;

const output = z.object({
  result: z.string().describe("Its text."),
  structuredContent: z.unknown().optional(),
  attachments: z.array(z.looseObject({ type: z.string() })).optional()
    .describe("Images, audio and resources, as MCP gives them: `data` is base64."),
});

export function isWanted({ name }: McpTool, { tools: { include, exclude } }: McpServerConfig): boolean {
  return (include?.includes(name) ?? true) && !exclude.includes(name);
}

/** One of a server's tools, under our name for it. The server validates the arguments. */
export function proxyOf(tool: McpTool, name: string, server: McpServer, config: McpServerConfig): Tool {
  const writes = !isReadOnly(tool, config);

  // The SDK would fail a call whose result breaks the tool's own schema, and a model would then make it again.
  const toolDefinition = { ...tool, outputSchema: undefined };

  return defineTool({
    name,
    description: tool.description || tool.title || tool.name,
    effects: writes ? ["read", "network", "write"] : ["read", "network"],
    input: inputOf(tool.inputSchema),
    output: tool.outputSchema ? output.extend({ structuredContent: embedded(tool.outputSchema).optional() }) : output,

    async run(args, { signal }) {
      const call = { name: tool.name, arguments: parseForRelay(stringifyJson(args)) as Record<string, unknown> };
      const send = (client: Client, options: RequestOptions) => client.callTool(call, { ...options, toolDefinition });
      return resultOf(await server.request(send, { signal, writes }));
    },
  });
}

function isReadOnly({ name, annotations }: McpTool, { read_only, trust_annotations }: McpServerConfig): boolean {
  if (Array.isArray(read_only) ? read_only.includes(name) : read_only) return true;
  return trust_annotations && annotations?.readOnlyHint === true;
}

function resultOf({ content = [], structuredContent, isError }: CallToolResult): z.input<typeof output> {
  const result = content.flatMap((block) => block.type === "text" ? [block.text] : []).join("\n");
  const attachments = content.filter((block) => block.type !== "text");

  if (isError) {
    throw new ToolError(
      BAD_ARGUMENTS.test(result) ? "invalid_arguments" : "failed",
      result || "The tool failed, and said nothing.",
    );
  }
  return {
    result,
    ...structuredContent !== undefined && { structuredContent },
    ...attachments.length > 0 && { attachments },
  };
}
