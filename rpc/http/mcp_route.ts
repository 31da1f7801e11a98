import { fetchExtra } from "../../runtime/extras/mod.ts";
import { isRecord } from "../../runtime/lib/json.ts";
import { isLoopback } from "../../runtime/lib/net.ts";
import { HttpError } from "../error_response.ts";
import type { McpEndpoint } from "../mcp/http_endpoint.ts";
import type { Client } from "./access.ts";
import { readJson } from "./read_body.ts";
import type { App, RouteDeps } from "./route.ts";

/** `checkAccepting` throws while the server drains. */
export function addMcpRoute(app: App, deps: RouteDeps, checkAccepting: () => void): void {
  const { kernel, agent, closing, notify, workspaces } = deps;
  const endpoints = new Map<Client, McpEndpoint>();

  // The last results need a turn of the event loop to reach their streams.
  closing.addEventListener(
    "abort",
    () => endpoints.forEach((endpoint) => setTimeout(() => endpoint[Symbol.asyncDispose]())),
  );

  app.on(["POST", "GET", "DELETE"], "/mcp", async ({ req, var: { client } }) => {
    const origin = req.header("origin");
    // Only browsers send an origin. Comparing it with the Host header would not stop DNS rebinding.
    if (origin !== undefined && !isLoopback(URL.parse(origin)?.hostname ?? "")) {
      throw new HttpError(403, "denied", "A web page from another machine may not use /mcp. Connect from a program.");
    }

    await fetchExtra("mcp-server", notify);
    const { McpEndpoint } = await import("../mcp/http_endpoint.ts");
    const body = req.method === "POST" ? await readJson(req.raw, { envelope: 4 }) : undefined;
    if (closing.aborted || [body].flat().some(isNewWork)) checkAccepting();
    if ([body].flat().some(isNewToolCall)) await workspaces.quota.check(client);

    return await endpoints.getOrInsertComputed(client, () => new McpEndpoint(kernel, agent, client)).fetch(
      req.raw,
      body,
    );
  });
}

function isNewToolCall(message: unknown): boolean {
  return isNewWork(message) && isRecord(message) && message.method === "tools/call";
}

/** Cancellations and answers are not new work, because they help running work to finish. */
function isNewWork(message: unknown): boolean {
  if (!isRecord(message) || !("method" in message && "id" in message)) return false;
  return !(isRecord(message.params) && "requestState" in message.params && message.method === "tools/call");
}
