import process from "node:process";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Agent } from "../../runtime/apps/agent/agent.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import { McpService } from "./mcp_service.ts";
import { ExactStdioTransport } from "./stdio_transport.ts";

/** Serves one client on this process's stdin and stdout, until the input ends or `signal` aborts. */
export async function serveMcpOnStdio(
  kernel: Kernel,
  agent: Agent,
  principal: Principal,
  signal?: AbortSignal,
): Promise<void> {
  using service = new McpService(kernel, agent, principal);
  const over = Promise.withResolvers<void>();
  const end = () => over.resolve();

  // Upstream MCP servers can start while the client initializes.
  kernel.registry.sources.discover(principal.enabled);

  const transport = new ExactStdioTransport(process.stdin, process.stdout);
  const serving = serveStdio(service.newServer, { transport });
  process.stdin.once("end", end).once("close", end);
  signal?.addEventListener("abort", end);
  if (signal?.aborted) end();

  await over.promise;
  signal?.removeEventListener("abort", end);
  await serving.close();
}
