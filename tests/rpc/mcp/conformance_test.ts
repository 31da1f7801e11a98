import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { testServer, TOKEN } from "../../support/server.ts";

/** Those of the lifecycle and of tools that ask for no tool of the suite's own. */
const SCENARIOS = [
  "server-initialize",
  "ping",
  "logging-set-level",
  "tools-list",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];

const SUITE = fileURLToPath(import.meta.resolve("@modelcontextprotocol/conformance/dist/index.js"));
const CONFIG = join(import.meta.dirname, "../../../deno.json");

Deno.test("the server passes the official conformance suite", async () => {
  await using t = await testServer();

  // The suite cannot send a token.
  const stop = new AbortController();
  const front = Deno.serve({ hostname: "127.0.0.1", port: 0, signal: stop.signal, onListen() {} }, (request) => {
    return t.runtime.fetch(
      new Request(request, { headers: [...request.headers, ["authorization", `Bearer ${TOKEN}`]] }),
    );
  });

  // One process runs all of it, far sooner than one for each scenario. Those that need the suite's own tools fail.
  const args = ["run", "-A", "--config", CONFIG, SUITE, "server", "--url", `http://127.0.0.1:${front.addr.port}/mcp`];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, cwd: t.workspace }).output();
  stop.abort();
  await front.finished;

  const report = new TextDecoder().decode(stdout);
  for (const scenario of SCENARIOS) assert.match(report, new RegExp(`^✓ ${scenario}: [1-9]\\d* passed, 0 failed`, "m"));
});
