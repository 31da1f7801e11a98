/**
 * An MCP server without the SDK, which would mend its results and round their numbers. Its tool `reply` returns the
 * JSON text in its argument `result`, and `echo` returns the request. It serves stdio when run as a program.
 */

import { createInterface } from "node:readline";
import process from "node:process";

const properties = {
  optional: { anyOf: [{ type: "integer" }, { type: "null" }] },
  listed: { type: ["null", "number"] },
  flag: { oneOf: [{ type: "boolean" }, { type: "integer" }] },
  referred: { $ref: "#/$defs/level" },
  either: { anyOf: [{ type: "integer" }, { type: "string" }] },
  nullable: { type: "integer", nullable: true },
  free: {},
  pages: { type: "array", items: { properties: { size: { type: "integer" }, zoom: { type: "number" } } } },
};

const RESULTS = {
  "initialize": { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" } },
  "tools/list": {
    tools: [{ name: "reply" }, { name: "echo", inputSchema: { properties, $defs: { level: { enum: [1, 2] } } } }],
  },
};

function answer(request) {
  const { id, method, params } = JSON.parse(request);
  if (id === undefined) return undefined;

  const echoed = `{"structuredContent":${request}}`;
  const result = method === "tools/call" ? params.arguments.result ?? echoed : JSON.stringify(RESULTS[method]);
  return `{"jsonrpc":"2.0","id":${id},"result":${result}}`;
}

/** An event of two lines, in pieces that split a line end and a character. */
function sendEvent(controller, json) {
  const bytes = new TextEncoder().encode(`: hi\r\nevent: message\r\ndata: ${json.replace(",", ",\r\ndata:")}\r\n\r\n`);
  for (const byte of bytes) controller.enqueue(Uint8Array.of(byte));
}

/** Answers as JSON at /json, with a stream at /stream, and by the older transport at /sse. */
export function rawMcpServer() {
  const headers = { "content-type": "text/event-stream" };
  let events;

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === "/sse") {
      const stream = new ReadableStream({ start: (controller) => void (events = controller) });
      events.enqueue(new TextEncoder().encode("event: endpoint\ndata: /messages\n\n"));
      return new Response(stream, { headers });
    }
    if (request.method !== "POST") return new Response(null, { status: 405 });

    const json = answer(await request.text());
    if (json && pathname === "/messages") sendEvent(events, json);
    if (!json || pathname === "/messages") return new Response(null, { status: 202 });
    if (pathname === "/json") return new Response(json, { headers: { "content-type": "application/json" } });

    const start = (controller) => (sendEvent(controller, json), controller.close());
    return new Response(new ReadableStream({ start }), { headers });
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, [Symbol.asyncDispose]: () => server.shutdown() };
}

if (import.meta.main) {
  for await (const line of createInterface({ input: process.stdin })) console.log(answer(line) ?? "Not JSON: a log");
}
