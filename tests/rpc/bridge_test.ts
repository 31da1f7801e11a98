import assert from "node:assert/strict";
import { createBridge, createBridgeApp } from "../../rpc/bridge.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";

/** A run that answers each call with what it was given, and records the calls. */
function echoingRun(name = "run") {
  const calls = [];

  function callTool(id, tool, args) {
    calls.push([id, tool, args]);
    if (tool === "forbidden") return Promise.reject(new ToolError("denied", "A rule denies it."));
    return Promise.resolve(stringifyJson({ name, args }));
  }
  return { calls, callTool };
}

const post = (app, path, body) => app.request(path, { method: "POST", body });

Deno.test("the bridge app calls the tool in the route, for the run in the route", async () => {
  const [a, b] = [echoingRun("a"), echoingRun("b")];
  const app = createBridgeApp(new Map([["a", a], ["b", b]]));

  const response = await post(app, "/runs/b/calls/7/tools/add", '{"n":12345678901234567890}');

  assert.equal(response.status, 200);
  assert.equal(await response.text(), '{"name":"b","args":{"n":12345678901234567890}}');
  assert.deepEqual([a.calls, b.calls], [[], [[7, "add", { n: 12345678901234567890n }]]]);
});

Deno.test("the bridge app turns every error into a status, a code and a message", async () => {
  const run = echoingRun();
  const app = createBridgeApp(new Map([["a", run]]));

  const failure = async (path, body) => {
    const response = await post(app, path, body);
    return [response.status, (await response.json()).error.code];
  };

  assert.deepEqual(await failure("/runs/gone/calls/1/tools/add", "{}"), [404, "not_found"]);
  assert.deepEqual(await failure("/runs/a/calls/1/tools/", "{}"), [404, "unknown_tool"]);
  assert.deepEqual(await failure("/runs/a/calls/1/tools/add", "{"), [422, "failed"]);
  assert.deepEqual(run.calls, []);

  const denied = await post(app, "/runs/a/calls/1/tools/forbidden", "{}");
  assert.deepEqual([denied.status, await denied.json()], [403, {
    error: { code: "denied", message: "A rule denies it." },
  }]);
});

Deno.test("the bridge passes a frame's name and arguments on unchanged, and in order", async () => {
  const run = echoingRun();
  using connection = createBridge().connect(run);
  const sent = [
    [1, "add", { text: 'é "}', long: "x".repeat(1_000_000) }],
    [2, 'a/b?c#d %2F%25 \\ "é"\n', null],
    [3, "add", undefined],
    [4, "add", [1]],
  ];

  await Promise.all(sent.map(([id, tool, args]) => connection.call(id, JSON.stringify({ tool, args }))));
  assert.deepEqual(run.calls, sent);
});

Deno.test("the bridge answers a frame that names no tool with an error", async () => {
  const run = echoingRun();
  using connection = createBridge().connect(run);

  const codeFor = async (tool) => {
    const { ok, body } = await connection.call(1, JSON.stringify({ tool, args: {} }));
    return !ok && JSON.parse(body).error.code;
  };

  for (const tool of [5, null, undefined, ["add"]]) assert.equal(await codeFor(tool), "invalid_arguments");
  for (const tool of ["", ".", ".."]) assert.equal(await codeFor(tool), "unknown_tool");
  assert.deepEqual(run.calls, []);
});

Deno.test("a connection reaches only its own run, and only until it is closed", async () => {
  const bridge = createBridge();
  const [first, second] = [echoingRun(), echoingRun()];
  const connection = bridge.connect(first);
  using _other = bridge.connect(second);

  const tool = "../../../../2/calls/1/tools/add";
  await connection.call(1, JSON.stringify({ tool }));
  assert.deepEqual([first.calls, second.calls], [[[1, tool, undefined]], []]);

  connection[Symbol.dispose]();
  assert.equal((await connection.call(2, '{"tool":"add"}')).ok, false);
});
