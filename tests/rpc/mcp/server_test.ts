import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { TALARIA, testCli } from "../../support/cli.ts";
import { fixtureServer, mcpClient, STDIO_CLOSING_TIMER } from "../../support/mcp.ts";
import { eventually } from "../../support/processes.ts";
import { testServer, TOKEN } from "../../support/server.ts";

const mcp_servers = { fix: fixtureServer({}, "inner") };
const homeFiles = { ".env": "MY_KEY=very-secret\n" };
const files = { "a/x": "", "b/x": "", "c/x": "", "key.txt": "very-secret" };

const overHttp = (url, token = TOKEN) =>
  new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
  });

const SERVERS = {
  async stdio() {
    const t = await testCli({ files, config: `mcp_servers: ${JSON.stringify(mcp_servers)}\n` });
    await Deno.writeTextFile(join(t.home, ".env"), homeFiles[".env"]);

    const [command, ...args] = [...TALARIA, "mcp", "--workspace", "."];
    const env = { ...Deno.env.toObject(), TALARIA_HOME: t.home };
    return {
      ...t,
      transport: () => new StdioClientTransport({ command, args, env, cwd: t.workspace, stderr: "ignore" }),

      async [Symbol.asyncDispose]() {
        await Promise.all([STDIO_CLOSING_TIMER[Symbol.asyncDispose](), t[Symbol.asyncDispose]()]);
      },
    };
  },
  async HTTP() {
    const t = await testServer({ files, homeFiles, config: { mcp_servers } });
    return { ...t, transport: () => overHttp(t.url) };
  },
};

const removal = (name) => `await tools.terminal({ cmd: "rm -r ${name}" }).then(() => "removed", ({ code }) => code)`;

for (const [transport, open] of Object.entries(SERVERS)) {
  for (const era of ["legacy", "modern"]) {
    Deno.test(`the official client drives the server over ${transport}, in the ${era} protocol`, async ({ step }) => {
      await using t = await open();
      const replies = [];
      await using c = await mcpClient(t.transport(), { era, answer: () => replies.shift() });

      await step("it offers three tools, through which all others are found and called", async () => {
        const { tools } = await c.client.listTools();
        assert.deepEqual(tools.map(({ name }) => name), ["execute_code", "search_tools", "describe_tools"]);

        const found = await c.client.callTool({ name: "search_tools", arguments: { query: "inner" } });
        assert.equal(found.structuredContent.tools[0].name, "mcp_fix_inner");

        const run = await c.js(
          '[(await tools.mcp_fix_inner()).result, (await tools.read_file({ path: "key.txt" })).content]',
        );
        assert.deepEqual([run.isError, run.structuredContent.result], [false, ["inner", "[secret MY_KEY]"]]);
        assert.deepEqual(JSON.parse(run.content[0].text), run.structuredContent);
      });

      await step("a script's failure is a result, and an unknown tool an error", async () => {
        const [thrown, blank] = [await c.js("null.x"), await c.js(" ")];

        assert.deepEqual([thrown.isError, blank.isError, blank.structuredContent.error_code], [
          true,
          true,
          "invalid_arguments",
        ]);
        await assert.rejects(c.client.callTool({ name: "terminal", arguments: { cmd: "true" } }), { code: -32602 });
      });

      await step("approvals and questions go by elicitation, and the script runs once", async () => {
        replies.push({ action: "accept", content: {} }, { action: "decline" }, {
          action: "accept",
          content: { answer: "Blue" },
        });

        const run = await c.js(`
          await tools.terminal({ cmd: "echo ran >> count" });
          [${removal("a")}, ${removal("b")}, (await tools.clarify({ question: "Colour?" })).user_response]`);

        assert.deepEqual(run.structuredContent.result, ["removed", "denied", "Blue"]);
        assert.match(c.asked[0].message, /^terminal needs approval.*\ncmd: rm -r a$/s);
        assert.deepEqual(["a", "b"].map((name) => existsSync(join(t.workspace, name))), [false, true]);
        assert.equal(await Deno.readTextFile(join(t.workspace, "count")), "ran\n");
      });

      await step("progress comes while it runs, and cancelling reaches the innermost call", async () => {
        const hung = async () => (await c.js("(await tools.mcp_fix_hung()).result")).structuredContent.result;
        const cancel = new AbortController();
        const progress = [];

        const options = { signal: cancel.signal, onprogress: ({ message }) => progress.push(message) };
        const running = assert.rejects(c.js('console.log("Using very-secret"); await tools.mcp_fix_hang()', options));
        await eventually(
          async () => progress.includes("Using [secret MY_KEY]") && await hung() === "1 0",
          "it is under way",
        );
        cancel.abort();

        await running;
        await eventually(async () => await hung() === "1 1", "the inner call is cancelled");
      });

      await step("a client without elicitation is denied", async () => {
        await using plain = await mcpClient(t.transport(), { era });
        assert.equal((await plain.js(removal("c"))).structuredContent.result, "denied");
      });
    });
  }
}

Deno.test("over HTTP each token has its own tools, sessions and right to approve, and other origins are refused", async () => {
  const token = "token-of-a-guest-here";
  await using t = await testServer({
    files,
    config: { server: { tokens: { guest: { token, toolsets: ["terminal"], approve: false } } } },
  });
  const transport = overHttp(t.url);
  await using _main = await mcpClient(transport);
  await using guest = await mcpClient(overHttp(t.url, token), { answer: () => ({ action: "accept", content: {} }) });

  const run = await guest.js(`[${removal("a")}, await tools.list_files().catch(({ code }) => code)]`);
  assert.deepEqual([run.structuredContent.result, guest.asked], [["denied", "not_enabled"], []]);

  const accept = "application/json, text/event-stream";
  const ping = async (headers) =>
    (await t.post("/mcp", { jsonrpc: "2.0", id: 1, method: "ping" }, { accept, ...headers })).status;
  const session = { "mcp-session-id": transport.sessionId };

  const params = { name: "execute_code", arguments: { code: "12345678901234567890123n", language: "javascript" } };
  const call = { jsonrpc: "2.0", id: "long", method: "tools/call", params };
  assert.match((await t.post("/mcp", call, { accept, ...session })).body, /"result":12345678901234567890123,/);

  assert.deepEqual(
    [
      await ping(session),
      await ping({ ...session, authorization: `Bearer ${token}` }),
      await ping({ authorization: "" }),
    ],
    [200, 404, 401],
  );
  assert.equal(await ping({ origin: "http://elsewhere.invalid" }), 403);
});

Deno.test("talaria mcp ends with its input, and writes nothing else to stdout", async () => {
  await using t = await testCli({ config: "nonsense: 1\n" });
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "a", version: "1" } };

  const server = t.start(["mcp"]);
  await server.type(`not JSON\n${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params: hello })}\n`);
  await server.sees("serverInfo");
  const { code, stdout, stderr } = await server.finish();

  assert.deepEqual([code, JSON.parse(stdout).result.serverInfo.name], [0, "talaria"]);
  assert.match(stderr, /nonsense/);
});

Deno.test("talaria serve warns of nothing when the newer protocol is used", async () => {
  await using t = await testCli();
  const { server, url } = await t.serve();
  {
    await using c = await mcpClient(overHttp(url), { era: "modern" });
    assert.equal((await c.client.listTools()).tools.length, 3);
  }

  server.kill("SIGTERM");
  assert.doesNotMatch((await server.ended()).stderr, /Deno\.serve|warning/);
});

Deno.test("progress keeps counting up across questions", async () => {
  await using t = await testServer({ files });
  const counts = [];
  const afterMoreProgress = async (seen = counts.length) => {
    await eventually(() => counts.length > seen, "progress has come while the form is open");
    return { action: "accept", content: {} };
  };
  await using c = await mcpClient(overHttp(t.url), { answer: () => afterMoreProgress() });

  await c.js(`const timer = setInterval(() => console.log("More"), 50); ${removal("a")}; clearInterval(timer)`, {
    onprogress: ({ progress }) => counts.push(progress),
  });
  assert.ok(counts.length > 1);
  assert.deepEqual(counts, counts.map((_, index) => index + 1));
});

Deno.test("a server that is stopping takes no new call, and still hears a cancellation", async () => {
  await using t = await testServer({ config: { server: { drain_seconds: 600 } } });
  await using c = await mcpClient(overHttp(t.url));
  const cancel = new AbortController();

  const running = assert.rejects(c.js("await new Promise((go) => setTimeout(go, 200_000))", { signal: cancel.signal }));
  await eventually(() => t.runtime.runs.list().runs[0]?.status === "running", "it is under way");
  const stopping = t.server.close();

  await assert.rejects(c.js("1"), /stopping/);
  cancel.abort();
  await running;
  await eventually(() => t.runtime.runs.list().runs[0].status === "interrupted", "it has been cancelled");
  await stopping;
});
