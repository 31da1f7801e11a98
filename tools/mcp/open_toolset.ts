import type { Client, Tool as McpTool } from "@modelcontextprotocol/client";
import type { ConnectionDeps } from "../../backends/mcp/mcp_connection.ts";
import { McpServer } from "../../backends/mcp/mcp_server.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Registry } from "../../runtime/tool/registry.ts";
import type { ToolSource } from "../../runtime/tool/tool_sources.ts";
import { libraryTools } from "./library_tools.ts";
import { namer } from "./names.ts";
import { isWanted, proxyOf } from "./server_tools.ts";

export interface ToolsetDeps extends Omit<ConnectionDeps, "onTools"> {
  registry: Registry;
  notify: Notify;
}

/** A server whose tools are kept in the registry as they come and go. It is not connected to yet. */
export function openToolset(name: string, source: ToolSource, deps: ToolsetDeps): McpServer {
  const { registry, config, notify } = deps;
  const { toolset, prefix } = source;
  const server = new McpServer(name, { ...deps, onTools });
  let hasListed = false;

  function onTools(listed: McpTool[], client: Client): void {
    const own = new Map(listed.map((tool) => [tool.name, tool]));
    const isFree = (name: string) =>
      registry.sources.of(name) === source && (registry.tools.get(name)?.toolset ?? toolset) === toolset;
    const nameOf = namer(prefix, [...own.keys()], isFree);
    const proxies = [...own.values()].filter((tool) => isWanted(tool, config))
      .map((tool) => proxyOf(tool, nameOf(tool.name), server, config));

    const taken = new Set(proxies.map(({ name }) => name));
    const nameOfOurs = namer(prefix, [], (name) => isFree(name) && !taken.has(name));
    const ours = libraryTools(name, server, client, config).map((tool) => ({ ...tool, name: nameOfOurs(tool.name) }));

    registry.replace(toolset, [...proxies, ...ours]);
    if (!hasListed) warnOfTypos([...own.keys()]);
    hasListed = true;
  }

  /** A misspelt name in `exclude` would leave a tool in. */
  function warnOfTypos(own: readonly string[]): void {
    const { tools: { include = [], exclude }, read_only } = config;
    const named = [...include, ...exclude, ...Array.isArray(read_only) ? read_only : []];

    for (const tool of named.filter((tool) => !own.includes(tool))) {
      const problem = `mcp_servers.${name} names ${tool}, which that server does not have.`;
      notify({ level: "warning", message: `${problem} The nearest are: ${nearest(tool, own).join(", ")}.` });
    }
  }

  return server;
}
