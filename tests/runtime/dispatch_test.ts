import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ConfigError, defineTool, ToolError, z } from "../../mod.ts";
import { testRuntime } from "../support/runtime.ts";
import { echo, hangingTool, simpleTool } from "../support/tools.ts";

const page = defineTool({
  name: "page",
  description: "Returns its arguments, once they are validated.",
  effects: [],
  aliases: { link: "url", colour: null },
  input: z.strictObject({
    url: z.string(),
    limit: z.int().default(5),
    full: z.boolean().optional(),
    after: z.string().nullable().optional(),
  }),
  run: (args) => args,
});

Deno.test("dispatch: aliases, nulls and quoted scalars are understood", async () => {
  await using t = await testRuntime({ tools: [page] });

  assert.deepEqual(await t.call("page", { link: "a", colour: "red" }), { url: "a", limit: 5 });
  assert.deepEqual(await t.call("page", { url: "7", limit: "7", full: "true" }), { url: "7", limit: 7, full: true });
  assert.deepEqual(
    await t.call("page", { url: "a", link: null, limit: null, full: null, after: null }),
    { url: "a", limit: 5, after: null },
  );
});

Deno.test("dispatch: each refusal has its code, and names the cause", async () => {
  const offline = { ...echo, name: "offline", unavailable: "Set OFFLINE_KEY." };
  const cyclic = simpleTool("cyclic", () => ((value) => value.self = value)({}));
  await using t = await testRuntime({ toolsets: ["file"], tools: [page, offline, cyclic] });

  const cases = [
    ["read_fiel", {}, "unknown_tool", /nearest names are: read_file/],
    ["terminal", { cmd: "true" }, "not_enabled", /its toolset, terminal/],
    ["offline", {}, "unavailable", /OFFLINE_KEY/],
    ["page", {}, "invalid_arguments", /url: /],
    ["page", { url: null }, "invalid_arguments", /url: /],
    ["page", { url: "a", limit: "many" }, "invalid_arguments", /limit: /],
    ["page", { url: "a", limt: 1 }, "invalid_arguments", /no argument "limt". The arguments are: limit/],
    ["page", { url: "a", link: "b" }, "invalid_arguments", /link is another name for url/],
    ["page", "a", "invalid_arguments", /must be an object/],
    ["cyclic", {}, "failed", /result is not JSON data/],
  ];
  for (const [tool, args, code, message] of cases) {
    await assert.rejects(t.call(tool, args), { name: "ToolError", code, tool, message });
  }
});

Deno.test("dispatch: a tool's own ToolError keeps its code", async () => {
  const missing = simpleTool("missing", () => Promise.reject(new ToolError("not_found", "No such note.")));
  await using t = await testRuntime({ tools: [missing] });

  await assert.rejects(t.call("missing"), { code: "not_found", tool: "missing", message: "No such note." });
});

Deno.test("dispatch: a direct call is cancelled by its signal, even if the tool does not listen", async () => {
  const hanging = hangingTool();
  await using t = await testRuntime({ tools: [hanging.tool, simpleTool("deaf", () => new Promise(() => {}))] });
  const controller = new AbortController();

  const calls = ["deaf", "hang"].map((name) => assert.rejects(t.call(name, {}, controller), /cancelled/));
  await hanging.called;
  controller.abort();
  await Promise.all([...calls, hanging.cancelled]);
});

Deno.test("dispatch: a call with effects is in the journal before it starts", async () => {
  const peek = simpleTool("peek", () => {
    using store = new DatabaseSync(join(t.home, "store.db"), { readOnly: true });
    return store.prepare("SELECT data FROM entries WHERE kind = 'call'").all().map(({ data }) => JSON.parse(data));
  }, ["write"]);
  await using t = await testRuntime({ tools: [echo, peek] });

  const { result } = await t.js("await tools.echo({ n: 1 }); await tools.peek({ n: 2 })");
  assert.deepEqual(result, [{ tool: "echo", args: { n: 1 } }, { tool: "peek", args: { n: 2 } }]);
});

Deno.test("execute_code is a tool like any other to a caller that is not a script", async () => {
  await using t = await testRuntime({ tools: [echo] });

  const run = await t.call("execute_code", { code: "tools.echo(inputs)", language: "javascript", inputs: { a: 1 } });
  assert.deepEqual([run.status, run.result], ["success", { a: 1 }]);
});

Deno.test("defineTool refuses what could not work, and no tool shadows another", async () => {
  assert.throws(() => defineTool({ ...echo, name: "two words" }), /not a tool name/);
  assert.throws(() => defineTool({ ...echo, effects: ["delete"] }), /read, network, write, execute/);
  assert.throws(() => defineTool({ ...echo, input: {} }), /zod schema/);

  await assert.rejects(testRuntime({ tools: [{ ...echo, name: "read_file" }] }), ConfigError);
  await assert.rejects(testRuntime({ tools: [echo, echo] }), /already has a tool named echo/);
  await assert.rejects(testRuntime({ tools: [simpleTool("terminal", () => {})] }), /already has a tool named terminal/);
});

Deno.test("a user's tool takes the place of a built-in one outside the core", async () => {
  await using t = await testRuntime({ tools: [simpleTool("web_extract", () => "mine")] });

  assert.equal(await t.call("web_extract"), "mine");
  const listed = t.runtime.listTools().filter(({ name }) => name === "web_extract");
  assert.deepEqual(listed.map(({ toolset }) => toolset), ["custom"]);
});
