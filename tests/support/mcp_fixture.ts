/**
 * An MCP server for cases that the reference servers cannot produce. It lists two tools a page, and serves stdio when
 * run as a program.
 */

import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

function annotationsOf(name) {
  if (name === "wipe") return { destructiveHint: true };
  return { readOnlyHint: name === "pid", destructiveHint: name === "pid" };
}

export function fixture(extraNames = []) {
  const server = new Server({ name: "fixture", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  const hung = { began: 0, cancelled: 0 };

  const tools = new Map(Object.entries({
    pid: () => Deno.pid,
    variable: ({ name }) => Deno.env.get(name) ?? "unset",
    hung: () => `${hung.began} ${hung.cancelled}`,
    hang: (_args, signal) =>
      new Promise(() => (hung.began++, signal.addEventListener("abort", () => hung.cancelled++))),
    die: () => (console.error("Out of luck"), Deno.exit(1)),
    fail: () => Promise.reject(new Error("It broke")),
    async swap({ add, remove }) {
      tools.set(add, () => add).delete(remove);
      await server.sendToolListChanged();
      return "done";
    },
    ...Object.fromEntries(extraNames.map((name) => [name, () => name])),
  }));

  server.setRequestHandler("tools/list", ({ params }) => {
    const start = Number(params?.cursor ?? 0);
    const page = [...tools.keys()].slice(start, start + 2)
      .map((name) => ({ name, inputSchema: { type: "object" }, annotations: annotationsOf(name) }));
    return { tools: page, ...start + 2 < tools.size && { nextCursor: String(start + 2) } };
  });

  server.setRequestHandler("tools/call", async ({ params }, { mcpReq: { signal } }) => {
    try {
      return { content: [{ type: "text", text: String(await tools.get(params.name)(params.arguments, signal)) }] };
    } catch ({ message: text }) {
      return { content: [{ type: "text", text }], isError: true };
    }
  });
  return server;
}

if (import.meta.main) {
  serveStdio(() => fixture(Deno.args), { legacy: Deno.env.get("ONLY_MODERN") ? "reject" : "serve" });
}
