/** Descriptions of a runtime's tools, for people and for models. */

import { z } from "zod";
import type { Registry } from "./registry.ts";
import type { EnabledTools, ListedTool, Scope } from "./scope.ts";
import type { Effect } from "./tool.ts";
import type { ToolSchema } from "./user_tool.ts";

export interface ToolInfo {
  name: string;
  toolset: string;
  description: string;
  effects: readonly Effect[];
  enabled: boolean;
  available: boolean;
  /** What to install or set, if the tool is not available. */
  unavailable?: string;
}

export interface ToolsetInfo {
  name: string;
  tools: string[];
  /** Whether any of its tools is enabled. */
  enabled: boolean;
  /** Set if it is an enabled MCP server that has not listed its tools yet. */
  pending?: boolean;
}

export function listTools(registry: Registry, enabled: EnabledTools): ToolInfo[] {
  return Array.from(registry.tools.values(), ({ tool: { name, description, effects, unavailable }, toolset }) => ({
    name,
    toolset,
    description,
    effects: enabled.tools.get(name)?.effects ?? effects,
    enabled: enabled.tools.has(name),
    available: unavailable === undefined,
    ...(unavailable !== undefined && { unavailable }),
  }));
}

export function listToolsets(registry: Registry, enabled: EnabledTools): ToolsetInfo[] {
  return Array.from(registry.toolsets.keys(), (name) => {
    const tools = Array.from(registry.select([name]).tools.keys());
    const pending = registry.sources.isPending(enabled, name);
    return { name, tools, enabled: tools.some((tool) => enabled.tools.has(tool)), ...pending && { pending } };
  });
}

/** What a model is offered: the tools that are enabled and can work. */
export function toolSchemas(enabled: EnabledTools): ToolSchema[] {
  return usableTools(enabled).map((tool) => ({
    ...toolSchema(tool),
    description: tool.describeWithTools?.(scriptToolSchemas(enabled)) ?? tool.description,
  }));
}

/** The enabled, available tools that a script can call. */
export function scriptTools(enabled: EnabledTools, callerTools?: Scope["callerTools"]): ListedTool[] {
  const own = callerTools ? usableTools({ tools: callerTools }) : [];
  return [...own, ...usableTools(enabled).filter((tool) => tool.scriptable !== false)];
}

export function scriptToolSchemas(enabled: EnabledTools, callerTools?: Scope["callerTools"]): ToolSchema[] {
  return scriptTools(enabled, callerTools).map(toolSchema);
}

export function usableTools({ tools }: Pick<EnabledTools, "tools">): ListedTool[] {
  return Array.from(tools.values()).filter((tool) => tool.unavailable === undefined);
}

export function toolSchema({ name, description, input, output, jsonSchemas }: ListedTool): ToolSchema {
  if (jsonSchemas) return { name, description, ...jsonSchemas };

  return {
    name,
    description,
    input_schema: jsonSchema(input, "input"),
    ...(output && { output_schema: jsonSchema(output, "output") }),
  };
}

function jsonSchema(schema: z.ZodType, io: "input" | "output"): Record<string, unknown> {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return rest;
}
