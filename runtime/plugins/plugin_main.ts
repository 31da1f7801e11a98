/** The process in which a plugin runs. */

import { Socket } from "node:net";
import { z } from "zod";
import { ToolError } from "../lib/errors.ts";
import { encodeFrame } from "../process/frames.ts";
import { type HostPipes, serveRequests } from "../process/serve_requests.ts";
import { parseArguments } from "../tool/arguments.ts";
import { toolSchema } from "../tool/catalog.ts";
import type { Scope } from "../tool/scope.ts";
import { defineTool, type Tool, type ToolContext } from "../tool/tool.ts";
import type { PluginRequest } from "./plugin.ts";

const [moduleUrl = ""] = Deno.args;

let loading: Promise<Tool[]> | undefined;

await serveRequests(async (request: PluginRequest, signal) => {
  const tools = await (loading ??= load());
  if (request.step === "describe") return tools.map(describe);

  const tool = tools.find(({ name }) => name === request.tool);
  if (!tool) {
    throw new ToolError("unavailable", `The plugin no longer has ${request.tool}. Restart Talaria to reload it.`);
  }

  const args = parseArguments(tool, request.args);
  const scope = { workspace: request.workspace } as Scope;
  if (request.step === "intent") return await tool.intent?.(args, scope, signal) ?? {};
  return await tool.run(args, { signal, scope } as ToolContext);
}, { pipes: sidePipes() });

/** Deno checks a computed import, and everything that it imports, against the read permission. */
async function load(): Promise<Tool[]> {
  const { default: create } = await import(moduleUrl);
  const shape = "must be `export default ({ defineTool, z }) => [tool, …]`";
  if (typeof create !== "function") throw new Error(`Its mod.ts ${shape}.`);

  const tools: unknown = await create({ defineTool, z, ToolError });
  if (!Array.isArray(tools)) throw new Error(`It returned no list of tools. Its mod.ts ${shape}.`);
  return tools.map((tool) => defineTool(tool));
}

function describe(tool: Tool): unknown {
  return { ...toolSchema(tool), effects: tool.effects, unavailable: tool.unavailable };
}

/** The pipes of a program started with `usesSidePipes`. `Socket` can adopt a descriptor without any Deno permission. */
function sidePipes(): HostPipes {
  const input = new Socket({ fd: 3, readable: true, writable: false });
  const output = new Socket({ fd: 4, readable: false, writable: true });

  return { read: () => input, send: (...frame) => output.write(encodeFrame(...frame)) };
}
