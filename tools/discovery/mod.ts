import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import { clip } from "../../runtime/lib/text.ts";
import { scriptTools, toolSchema } from "../../runtime/tool/catalog.ts";
import type { Registry } from "../../runtime/tool/registry.ts";
import type { ListedTool } from "../../runtime/tool/scope.ts";
import { signatureOf } from "../../runtime/tool/stubs/help.ts";
import { defineTool, type Tool, type ToolContext } from "../../runtime/tool/tool.ts";
import type { ToolIndex } from "./tool_index.ts";

const SUMMARY_CHARS = 200;
const anyObject = z.record(z.string(), z.unknown());

/** The `discovery` toolset. It reveals only the caller's enabled tools, so any scope may call it. */
export function discoveryTools(registry: Registry): Tool[] {
  const indexes = new WeakMap<object, ToolIndex>();

  async function callableTools({ scope: { enabled, callerTools }, signal }: ToolContext): Promise<ListedTool[]> {
    await registry.sources.discover(enabled, signal);
    return scriptTools(enabled, callerTools);
  }

  const search = defineTool({
    name: "search_tools",
    description: "Find tools by what they do. Gives the best matches, each with its signature. " +
      "With no query, it lists tools in order.",
    effects: [],
    isAmbient: true,
    input: z.strictObject({
      query: z.string().max(2000).default("").describe("A few plain words."),
      toolset: z.string().optional().describe("Look only in this toolset."),
      limit: z.int().min(1).max(100).default(10),
      offset: z.int().min(0).default(0),
    }),
    output: z.object({
      tools: z.array(
        z.object({ name: z.string(), toolset: z.string(), description: z.string(), signature: z.string() }),
      ),
      total: z.int().describe("How many match in all."),
    }),

    async run({ query, toolset, limit, offset }, context) {
      const objection = toolset && registry.problemWithName(toolset);
      if (objection) throw new ToolError("invalid_arguments", `toolset: ${objection}`);

      const { ToolIndex } = await import("./tool_index.ts");
      const tools = await callableTools(context);
      const { enabled, callerTools } = context.scope;
      const index = callerTools
        ? new ToolIndex(tools)
        : indexes.getOrInsertComputed(enabled.tools, () => new ToolIndex(tools));

      const within = toolset ? registry.select([toolset]).tools : undefined;
      const found = (query.trim() ? index.search(query) : tools).filter(({ name }) => within?.has(name) ?? true);
      const page = found.slice(offset, offset + limit).map((tool) => ({
        name: tool.name,
        toolset: callerTools?.has(tool.name) ? "caller" : registry.tools.get(tool.name)?.toolset ?? "",
        description: clip(tool.description.replace(/\s+/g, " ").trim(), SUMMARY_CHARS),
        signature: signatureOf(toolSchema(tool)),
      }));
      return { tools: page, total: found.length };
    },
  });

  const describe = defineTool({
    name: "describe_tools",
    description: "Get the whole description and the JSON Schemas of tools, by name.",
    effects: [],
    isAmbient: true,
    aliases: { tools: "names", name: "names" },
    input: z.strictObject({
      names: z.preprocess((names) => typeof names === "string" ? [names] : names, z.array(z.string()).min(1).max(50)),
    }),
    output: z.object({
      tools: z.array(
        z.object({
          name: z.string(),
          description: z.string(),
          input_schema: anyObject,
          output_schema: anyObject.optional(),
        }),
      ),
    }),

    async run({ names }, context) {
      const tools = new Map((await callableTools(context)).map((tool) => [tool.name, tool]));

      const unknown = names.find((name) => !tools.has(name));
      if (unknown === undefined) return { tools: names.map((name) => toolSchema(tools.get(name)!)) };

      const hint = `The nearest names are: ${nearest(unknown, tools.keys()).join(", ") || "none"}.`;
      throw new ToolError(
        "not_found",
        `No tool that is enabled is named ${JSON.stringify(unknown.slice(0, 100))}. ${hint}`,
      );
    },
  });

  return [search, describe];
}
