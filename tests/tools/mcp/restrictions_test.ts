import assert from "node:assert/strict";
import { join } from "node:path";
import { testCli } from "../../support/cli.ts";
import { fixtureServer } from "../../support/mcp.ts";
import { testRuntime } from "../../support/runtime.ts";

const open = (server, { config, ...options } = {}) =>
  testRuntime({ ...options, config: { ...config, mcp_servers: { fix: fixtureServer(server, "wipe", "delete_all") } } });

Deno.test("a tool that its server marks as destructive asks, unless a rule allows it", async () => {
  await using unattended = await open({});
  await assert.rejects(unattended.call("mcp_fix_wipe"), { code: "denied", message: /destructive/ });
  assert.match((await unattended.call("mcp_fix_pid")).result, /^\d+$/);
  assert.equal((await unattended.call("mcp_fix_delete_all")).result, "delete_all");

  await using allowed = await open({}, { config: { approval: { always_allow: ["^mcp_fix_wipe "] } } });
  assert.equal((await allowed.call("mcp_fix_wipe")).result, "wipe");
});

Deno.test("a server offers nothing while a name that should leave a tool out is misspelt", async () => {
  const cases = [
    [{ tools: { exclude: ["delte_all"] } }, {}, /delte_all.*Did you mean delete_all\?/],
    [{ disabledTools: ["mcp_fix_delete_all"] }, {}, /Did you mean delete_all\?/],
    [{}, { agent: { disabled_toolsets: ["mcp_fix_delete"] } }, /Did you mean mcp_fix_delete_all\?/],
  ];
  for (const [server, config, message] of cases) {
    await using t = await open(server, { config });
    await assert.rejects(t.call("mcp_fix_delete_all"), { code: "unavailable", message });
  }
});

Deno.test("a desktop client's tool filters apply", async () => {
  await using cli = await testCli();
  const file = join(cli.workspace, "desktop.json");
  const filters = {
    includeTools: ["pid", "wipe", "hang", "hung"],
    disabledTools: ["wipe", "gone"],
    excludeTools: ["h*"],
  };
  await Deno.writeTextFile(file, JSON.stringify({ mcpServers: { fix: fixtureServer(filters, "wipe") } }));

  const { stdout } = await cli.run(["tools", "list", "--json", "--toolsets", "mcp", "--servers", file]);
  assert.deepEqual(JSON.parse(stdout).map(({ name }) => name), ["mcp_fix_pid"]);
});

Deno.test("tools list says when it is a server that gave no tools", async () => {
  await using cli = await testCli({
    config: "mcp_servers: {slow: {command: sleep, args: [600], connect_timeout: 0.1}}\n",
  });

  const { stderr } = await cli.run(["tools", "list", "--toolsets", "mcp"]);
  assert.match(stderr, /have not given their tools: mcp-slow\.\n$/);
});
