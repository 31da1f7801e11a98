import assert from "node:assert/strict";
import { eventually } from "../../support/processes.ts";
import { testRuntime } from "../../support/runtime.ts";
import { testServer, TOKEN } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";
import { echo, fail, hangingTool, simpleTool } from "../../support/tools.ts";

let s;
const test = suite(
  "runs over HTTP",
  async () => s = await testServer({ tools: [echo, fail], files: { "a.txt": "a" } }),
);

const refusal = ({ status, body }) => [status, body.error.code];

test("POST /v1/runs answers with the result, and GET adds the script and its calls", async () => {
  const code = 'print("hi")\ntry: tools.fail()\nexcept ToolError: pass\ntools.echo(n=inputs["n"])';
  const { status, body } = await s.post("/v1/runs", { code, inputs: { n: 2n ** 70n }, timeout: null });
  assert.deepEqual([status, body.status, body.output, body.result], [200, "success", "hi\n", { n: 2n ** 70n }]);

  const { calls, created_at, ...detail } = (await s.get(`/v1/runs/${body.run_id}`)).body;
  assert.deepEqual(detail, {
    ...body,
    language: "python",
    code,
    inputs: { n: 2n ** 70n },
    resumable: false,
    approvals: [],
    files_used: [],
    file_errors: [],
    options: { toolsets: (await s.get("/v1/token")).body.toolsets },
    masked: false,
    metadata: {},
  });
  assert.deepEqual(calls.map(({ started_at: _at, duration_ms: _ms, ...call }) => call), [
    { id: 1, tool: "fail", arguments: {}, status: "error", error: { code: "failed", message: "it broke" } },
    { id: 2, tool: "echo", arguments: { n: 2n ** 70n }, status: "success", result: { n: 2n ** 70n } },
  ]);
  assert.ok(calls[0].started_at >= created_at);
});

test("a script that fails is a 200 with its traceback", async () => {
  const { status, body } = await s.post("/v1/runs", { code: "1 / 0" });
  assert.deepEqual([status, body.status, /ZeroDivisionError/.test(body.error)], [200, "error", true]);
});

test("a bare script is taken by its content type, with the rest in the query", async () => {
  const posted = (type, body, query = "") =>
    s.request(`/v1/runs${query}`, { method: "POST", body, headers: { "content-type": type } });

  assert.equal((await posted("text/x-python; charset=utf-8", "\ufeff'é' * 2\r\n")).body.result, "éé");
  assert.equal((await posted("application/javascript", "inputs.n + 1", '?inputs={"n":1}&timeout=5')).body.result, 2);
  assert.equal((await posted("text/typescript", "1 as number", "?wait=false")).status, 202);
  assert.equal((await posted("application/x-www-form-urlencoded", '{"code": "3"}')).body.result, 3);
  assert.deepEqual(refusal(await posted("image/png", "1")), [415, "unsupported_media_type"]);
});

test("malformed, oversized and deeply nested bodies get a 4xx that names the cause", async () => {
  const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(1 << 20)) });
  const cases = [
    ['{"code": ', 400, /not valid JSON/],
    ["[]", 400, /must be an object/],
    ["", 400, /code: /],
    ['{"code": "1", "wiat": false}', 400, /no argument "wiat". The arguments are: wait/],
    ['{"code": "1", "timeout": -1}', 400, /timeout: /],
    [Uint8Array.of(0x7b, 0xff, 0x7d), 400, /UTF-8/],
    [`{"code": "1", "inputs": {"a": ${"[".repeat(1e6)}`, 413, /200 levels/],
    [JSON.stringify({ code: "#".repeat(4 * 2 ** 20 + 1) }), 413, /4 MiB/],
    [endless, 413, /64 MiB/],
  ];

  for (const [body, expected, message] of cases) {
    const response = await s.runtime.fetch(
      new Request("http://host/v1/runs", { method: "POST", body, headers: { authorization: `Bearer ${TOKEN}` } }),
    );
    assert.equal(response.status, expected);
    assert.match((await response.json()).error.message, message);
  }
});

test("what does not exist is a 404 in the same shape", async () => {
  for (const path of ["/v1/runs/none", "/v1/runs/none/events", "/v1/runs/%00", "/v1/nothing", "/nothing"]) {
    assert.deepEqual(refusal(await s.get(path)), [404, "not_found"]);
  }
  for (const path of ["/v1/runs/none/cancel", "/v1/runs/none/resume"]) assert.equal((await s.post(path)).status, 404);
});

test("an idempotency key gives the first run again, even while it is under way", async () => {
  let count = 0;
  await using own = await testServer({ tools: [simpleTool("count", () => ++count, ["write"])] });
  const body = { code: "await tools.count()", language: "javascript" };
  const key = { "idempotency-key": "order-1" };

  const answers = await Promise.all([1, 2, 3].map(() => own.post("/v1/runs", body, key)));
  answers.push(await own.post("/v1/runs", body, key));
  assert.deepEqual(answers.map((answer) => answer.body), Array(4).fill(answers[0].body));
  assert.deepEqual([count, answers[0].body.result], [1, 1]);

  assert.deepEqual(refusal(await own.post("/v1/runs", { ...body, code: "2" }, key)), [409, "conflict"]);
  assert.equal((await own.post("/v1/runs", body, { "idempotency-key": "order-2" })).body.result, 2);
});

test("listing pages through runs, newest first, and filters by status", async () => {
  await using own = await testServer();
  for (const code of ["1", "\n  throw 2\n", "3", "4", "5"]) await own.js(code);
  await own.post("/v1/tools/list_files");

  const titles = [];
  for (let query = "limit=2"; query;) {
    const { runs, next_cursor } = (await own.get(`/v1/runs?${query}`)).body;
    titles.push(runs.map(({ title }) => title));
    query = next_cursor && `limit=2&cursor=${next_cursor}`;
  }
  assert.deepEqual(titles, [["5", "4"], ["3", "throw 2"], ["1"]]);
  assert.deepEqual((await own.get("/v1/runs?status=error")).body.runs.map(({ title }) => title), ["throw 2"]);

  for (const query of ["limit=0", "cursor=x", "status=done"]) {
    assert.equal((await own.get(`/v1/runs?${query}`)).status, 400);
  }
  assert.throws(() => own.runtime.runs.list({ limit: 0 }), { code: "invalid_arguments", message: /^limit: / });
});

test("a background run streams its events as they happen, and can be cancelled", async () => {
  const hanging = hangingTool();
  await using own = await testServer({ tools: [echo, hanging.tool] });

  const code = "console.log('a'); await tools.echo({ n: 1 }); console.error('b'); await tools.hang()";
  const accepted = await own.post("/v1/runs", { code, language: "javascript", wait: false });
  const id = accepted.body.run_id;
  assert.deepEqual([accepted.status, accepted.body.status], [202, "queued"]);

  const events = [];
  for await (const event of own.events(id)) {
    events.push(event);
    if (event.data.tool !== "hang") continue;

    const { status, output, calls } = (await own.get(`/v1/runs/${id}`)).body;
    assert.deepEqual([status, output, calls.map((call) => call.status)], ["running", "a\n", ["success", "running"]]);
    assert.equal((await own.post(`/v1/runs/${id}/cancel`)).body.status, "interrupted");
  }
  await hanging.cancelled;

  assert.deepEqual(events.map(({ event }) => event), ["output", "call", "result", "output", "call", "end"]);
  assert.deepEqual([events[2].data.result, events[3].data], [{ n: 1 }, { stream: "stderr", text: "b\n" }]);
  assert.deepEqual(await Array.fromAsync(own.events(id, { "last-event-id": events[2].id })), events.slice(3));
});

test("cancelling a run that has ended changes nothing, and it cannot be resumed", async () => {
  const run = await s.js("1");

  assert.deepEqual((await s.post(`/v1/runs/${run.run_id}/cancel`)).body, run);
  assert.deepEqual(refusal(await s.post(`/v1/runs/${run.run_id}/resume`)), [409, "conflict"]);
});

test("past the queue's bound comes a 429 with Retry-After, and no run", async () => {
  const hanging = hangingTool();
  await using own = await testServer({ tools: [hanging.tool], config: { sandbox: { pool_size: 1, max_queue: 1 } } });

  const answers = [];
  for (const _run of [1, 2, 3]) {
    answers.push(await own.post("/v1/runs", { code: "await tools.hang()", language: "javascript", wait: false }));
  }

  assert.deepEqual(answers.map(({ status }) => status), [202, 202, 429]);
  assert.equal(answers[2].headers.get("retry-after"), "1");
  assert.equal((await own.get("/v1/runs")).body.runs.length, 2);
});

test("a client that leaves does not stop its run, and one that reads nothing does not hold a run up", async () => {
  const gate = Promise.withResolvers();
  const reached = Promise.withResolvers();
  await using own = await testServer({ tools: [simpleTool("gate", () => (reached.resolve(), gate.promise))] });

  const leaving = new AbortController();
  const code = "await tools.gate(); for (let n = 0; n < 1000; n++) console.log('x'.repeat(999)); 7";
  const posting = own.request("/v1/runs", {
    method: "POST",
    body: JSON.stringify({ code, language: "javascript" }),
    signal: leaving.signal,
  });
  await reached.promise;
  leaving.abort();
  await assert.rejects(posting);

  const [{ run_id }] = (await own.get("/v1/runs")).body.runs;
  const unread = await own.send(`/v1/runs/${run_id}/events`);
  gate.resolve();
  assert.equal((await own.settled(run_id)).result, 7);
  await unread.body.cancel();
});

test("a stream whose client has gone stops reading the store", async () => {
  await using t = await testRuntime({
    homeFiles: { ".env": `TALARIA_TOKEN=${TOKEN}` },
    config: { approval: { require_confirmation: [".*"] } },
  });
  const send = (path, init) =>
    t.runtime.fetch(new Request(`http://host${path}`, { ...init, headers: { authorization: `Bearer ${TOKEN}` } }));
  const { run_id } = await (await send("/v1/runs", {
    method: "POST",
    body: '{"code": "await tools.list_files()", "language": "javascript"}',
  })).json();

  const realTimeout = setTimeout;
  let polls = 0;
  globalThis.setTimeout = (work, ms) => realTimeout(work, ms === 250 ? (polls++, 1) : ms);
  try {
    const reader = (await send(`/v1/runs/${run_id}/events`)).body.getReader();
    for (const _chunk of ["open", "the call and its approval"]) await reader.read();
    await eventually(() => polls > 3, "the stream has polled");

    await reader.cancel();
    const atCancel = polls;
    await new Promise((resolve) => realTimeout(resolve, 50));
    assert.equal(polls, atCancel);
  } finally {
    globalThis.setTimeout = realTimeout;
  }
});

test("single tools can be listed and called", async () => {
  const listed = (await s.get("/v1/tools")).body.tools.find(({ name }) => name === "read_file");
  assert.deepEqual([listed.toolset, listed.effects, listed.input_schema.required], ["file", ["read"], ["path"]]);

  assert.equal((await s.post("/v1/tools/read_file", { path: "a.txt" })).body.content, "a");
  assert.deepEqual(refusal(await s.post("/v1/tools/read_file", { path: "b.txt" })), [404, "not_found"]);
  assert.deepEqual(refusal(await s.post("/v1/tools/read_file", {})), [400, "invalid_arguments"]);
  assert.deepEqual(refusal(await s.post("/v1/tools/nothing")), [404, "unknown_tool"]);
  assert.deepEqual(refusal(await s.post("/v1/tools/terminal", { cmd: "rm -r scratch" })), [403, "denied"]);
});

test("the OpenAPI document has every route, and the metrics count runs and calls", async () => {
  const { openapi, paths } = await (await fetch(`${s.url}/openapi.json`)).json();
  assert.equal(openapi, "3.1.0");
  assert.deepEqual(
    Object.entries(paths).flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method} ${path}`))
      .sort(),
    [
      "delete /v1/episodes/{id}",
      "delete /v1/runs/{id}",
      "delete /v1/workspaces/{id}",
      "delete /v1/workspaces/{id}/files/{path}",
      "get /healthz",
      "get /metrics",
      "get /v1/approvals",
      "get /v1/batches",
      "get /v1/batches/{id}",
      "get /v1/batches/{id}/compare/{other}",
      "get /v1/batches/{id}/conversation",
      "get /v1/batches/{id}/rows",
      "get /v1/episodes/{id}",
      "get /v1/runs",
      "get /v1/runs/{id}",
      "get /v1/runs/{id}/diff",
      "get /v1/runs/{id}/events",
      "get /v1/runs/{id}/model_view",
      "get /v1/token",
      "get /v1/tools",
      "get /v1/webhooks/deliveries",
      "get /v1/webhooks/secret",
      "get /v1/workspaces",
      "get /v1/workspaces/{id}",
      "get /v1/workspaces/{id}/files",
      "get /v1/workspaces/{id}/files/{path}",
      "post /v1/approvals/{id}",
      "post /v1/episodes",
      "post /v1/episodes/{id}/score",
      "post /v1/episodes/{id}/step",
      "post /v1/runs",
      "post /v1/runs/{id}/attach",
      "post /v1/runs/{id}/cancel",
      "post /v1/runs/{id}/resume",
      "post /v1/runs/{id}/tool_results",
      "post /v1/runs/{id}/undo",
      "post /v1/tools/describe",
      "post /v1/tools/{name}",
      "post /v1/webhooks/deliveries/{id}/retry",
      "post /v1/workspaces",
      "put /v1/workspaces/{id}/files/{path}",
    ],
  );

  await using own = await testServer({ tools: [echo] });
  await own.js("await tools.echo(); await tools.made_up()");
  const lines = (await own.get("/metrics")).body.split("\n");
  for (
    const line of [
      'talaria_runs_total{status="error"} 1',
      'talaria_tool_calls_total{tool="echo",outcome="success"} 1',
      'talaria_tool_calls_total{tool="unknown",outcome="unknown_tool"} 1',
      'talaria_runs{status="running"} 0',
    ]
  ) assert.ok(lines.includes(line), line);

  // The processes that are forked ahead come and go.
  assert.ok(lines.some((line) => /^talaria_sandbox_processes [1-3]$/.test(line)));
});

test("secrets are masked wherever a run is shown, even when printed a letter at a time", async () => {
  await using own = await testServer({ tools: [echo], homeFiles: { ".env": "API_KEY=hunter2hunter2" } });

  const run = await own.python(`key = "hunter2hunter2"
for letter in key:
    print(letter, end="")
    tools.echo()
tools.echo(key=key)`);
  assert.deepEqual([run.output, run.result], ["[secret API_KEY]", { key: "[secret API_KEY]" }]);

  const events = await Array.fromAsync(own.events(run.run_id));
  const shown = [(await own.get(`/v1/runs/${run.run_id}`)).body, (await own.get("/v1/runs")).body, events];
  assert.doesNotMatch(JSON.stringify(shown), /hunter2/);
  assert.deepEqual(events.filter(({ event }) => event === "output").map(({ data }) => data.text), ["[secret API_KEY]"]);
});

test("no cut leaves part of a secret, and where output is cut says nothing of one", async () => {
  const config = { code_execution: { max_output_bytes: 1000 } };
  await using own = await testServer({ tools: [echo], homeFiles: { ".env": "API_KEY=hunter2hunter2" }, config });

  for (const padding of [0, 5]) {
    const run = await own.js(
      `const text = " ".repeat(${padding}) + "hunter2hunter2 ".repeat(3000); console.log(text); await tools.echo({ text }); 1`,
    );
    const { calls: [call], output } = (await own.get(`/v1/runs/${run.run_id}`)).body;

    assert.doesNotMatch(output + call.arguments + call.result, /hun|ter2/);
    assert.deepEqual([call.tool, call.result.length, call.result.startsWith('{"text":')], ["echo", 4001, true]);
  }

  for (const guess of ["hunt", "hint"]) {
    const { run_id } = await own.python(`print("> ${guess}", end="")\ntools.echo()\nprint("|")`);
    const events = await Array.fromAsync(own.events(run_id));
    assert.deepEqual(events.filter(({ event }) => event === "output").map(({ data }) => data.text), [
      `> ${guess}|\n`,
    ]);
  }
});

test("a wrong method is a 405 that names the right ones", async () => {
  const { status, headers } = await s.request("/v1/runs", { method: "DELETE" });
  assert.deepEqual([status, headers.get("allow")], [405, "POST, GET"]);
});
