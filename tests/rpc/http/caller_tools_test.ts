import assert from "node:assert/strict";
import { milliseconds } from "../../bench/timing.ts";
import { answerAll, answerToEnd, PRICE, sendResults } from "../../support/caller_tools.ts";
import { eventually } from "../../support/processes.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { query } from "../../support/store.ts";
import { suite } from "../../support/suite.ts";
import { barrierTool, echo, slow } from "../../support/tools.ts";

const OTHER_TOKEN = "the-token-of-another-client";
const SECRET = "sk-a-secret-of-the-workspace-1234567890";
const meeting = barrierTool(4);
const ANY = { name: "any" };
const tools = [PRICE, ANY];

let s;
const test = suite("the caller's tools", async () =>
  s = await testServer({
    tools: [echo, slow, meeting.tool],
    files: { ".env": `SHOP_API_KEY=${SECRET}\n` },
    config: {
      code_execution: { max_parallel_calls: 4 },
      approval: { require_confirmation: ['^(price|echo) \\{"n":113\\}'], always_deny: ['^price \\{"n":666\\}'] },
      server: { tokens: { other: { token: OTHER_TOKEN, toolsets: ["file"] } } },
    },
  }));

const outcomeOf = (call) => `await ${call}.then((value) => value, (error) => [error.code, error.message])`;
const upTo = (count) => Array.from({ length: count }, (_, n) => n);

test("a run pauses with its call, and goes on with the result", async () => {
  const run = await s.python('print("before")\ntotal = tools.price(n=21)\nprint("after")\ntotal', { tools });
  const [call] = run.tool_calls;
  assert.partialDeepStrictEqual(run, { status: "awaiting_tool_results", output: "before\n", tool_calls_made: 1 });
  assert.deepEqual(run.tool_calls, [{ id: call.id, name: "price", input: { n: 21 } }]);

  const path = `/v1/runs/${run.run_id}`;
  for (const { body } of [await s.get(path), await s.get(`${path}?wait=true`), await s.post(`${path}/resume`)]) {
    assert.deepEqual([body.status, body.tool_calls, body.output], [run.status, [call], "before\n"]);
  }
  assert.equal((await s.get(path)).body.calls[0].status, "awaiting_tool_results");
  assert.equal((await s.request(path, { method: "DELETE" })).status, 409);

  const ended = await answerAll(s, run);
  assert.deepEqual([ended.status, ended.result, ended.output], ["success", 42, "before\nafter\n"]);
  assert.equal("tool_calls" in ended, false);

  const events = await Array.fromAsync(s.events(run.run_id));
  assert.deepEqual(events.map(({ event }) => event), ["output", "call", "tool_call", "result", "output", "end"]);
  assert.deepEqual(events[2].data, call);
  assert.equal((await s.runtime.runs.replay(run.run_id)).result, 42);
  assert.deepEqual(query(s.home, "SELECT request, answer FROM waits WHERE id = ?", call.id), [{
    request: "",
    answer: "",
  }]);
});

test("a paused run names its workspace", async () => {
  const run = await s.python('tools.price(n=int(open("n").read()))', { tools, files: { n: "4" } });
  assert.partialDeepStrictEqual(await answerAll(s, run), { result: 8, workspace: run.workspace });
  assert.equal(typeof run.workspace, "string");
});

const PARALLEL = {
  _call_tools: '_call_tools([("price", {"n": n}) for n in range(100)])',
  "a thread pool": `from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(100).map(lambda n: tools.price(n=n), range(100)))`,
  "asyncio.gather": `import asyncio
async def main(): return await asyncio.gather(*(_call_tool_async("price", {"n": n}) for n in range(100)))
asyncio.run(main())`,
};

for (
  const [name, code, options] of [
    ["Promise.all", "await Promise.all(Array.from({ length: 100 }, (_, n) => tools.price({ n })))", {
      language: "javascript",
    }],
    ...Object.entries(PARALLEL),
    ...Object.entries(PARALLEL).map(([name, code]) => [`${name}, natively,`, code, { engine: "native" }]),
  ]
) {
  test(`100 calls by ${name} take one round trip`, async () => {
    const { error, result, rounds } = await answerToEnd(s, await s.python(code, { tools, ...options }));
    assert.deepEqual([error, result], [null, upTo(100).map((n) => n * 2)]);
    assert.deepEqual(rounds.map((round) => round.toSorted((a, b) => a - b)), [upTo(100)]);
  });
}

for (const options of [{}, { session: "kept" }, { engine: "native" }, { engine: "native", session: "native" }]) {
  test(`calls in a row wait for no timer, with ${JSON.stringify(options)}`, async () => {
    for (const _ of upTo(2)) {
      let run = await s.python("sum(tools.price(n=n) for n in range(20))", { tools, ...options });
      const times = [];
      while (run.tool_calls) times.push(await milliseconds(async () => run = await answerAll(s, run)));

      // The shortest timer takes 50 ms, and none follows the last call.
      assert.deepEqual([run.result, Math.min(...times.slice(0, -1)) < 45], [380, true]);
    }
  });
}

test("other tools still run no more than max_parallel_calls at once", async () => {
  const run = await s.js("(await Promise.all(Array.from({ length: 20 }, () => tools.meet()))).length", { tools });
  assert.deepEqual([run.result, meeting.seen.most], [20, 4]);
});

test("a call is handed out while another tool works, and while the script computes", async () => {
  for (const meanwhile of ["await tools.slow({ ms: 60000 })", "while (true);"]) {
    const run = await s.js(`tools.price({ n: 1 }); ${meanwhile}`, { tools });
    assert.deepEqual(run.tool_calls.map(({ input }) => input), [{ n: 1 }]);
    assert.equal((await s.post(`/v1/runs/${run.run_id}/cancel`)).body.status, "interrupted");
  }
});

test("results may come a few at a time, and without waiting", async () => {
  const code = "await Promise.all([1, 2, 3].map(async (n) => n === 1 ? tools.price({ n: await tools.price({ n }) }) " +
    ": tools.price({ n })))";
  const run = await s.js(code, { tools });
  const [first, second, third] = run.tool_calls;

  const { body: next } = await sendResults(s, run, [{ id: first.id, output: 10 }]);
  assert.deepEqual(next.tool_calls, [second, third, { id: next.tool_calls[2].id, name: "price", input: { n: 10 } }]);

  assert.equal((await sendResults(s, run, [{ id: third.id, output: "c" }], { wait: false })).status, 202);
  const { body: rest } = await s.get(`/v1/runs/${run.run_id}?wait=true`);
  assert.deepEqual((await answerAll(s, rest)).result, [20, 4, "c"]);
});

test("values stay exact in both directions", async () => {
  const value = '{"b":2.0,"2025":[12345678901234567890123,-0.0,1e+300,"\\u0000\\ud800猫"],"__proto__":{"a":null}}';
  const code = "import json\n[repr(tools.any(json.loads(inputs['value']))), repr(tools.any()), repr(tools.any())]";
  const send = async (path, body) => await (await s.send(path, { method: "POST", body })).text();

  let text = await send("/v1/runs", JSON.stringify({ code, tools, inputs: { value } }));
  assert.ok(text.includes(`"input":${value}`), text);

  for (const output of [value, "3.0", "null"]) {
    const { run_id, tool_calls: [{ id }] } = JSON.parse(text);
    text = await send(`/v1/runs/${run_id}/tool_results`, `{"results":[{"id":"${id}","output":${output}}]}`);
  }
  assert.deepEqual(JSON.parse(text).result, [
    "{'b': 2.0, '2025': [12345678901234567890123, -0.0, 1e+300, '\\x00\\ud800猫'], '__proto__': {'a': None}}",
    "3.0",
    "None",
  ]);
});

test("a secret reaches the caller's tool, and is masked wherever the call is only shown", async () => {
  const run = await s.python('print(key := open(".env").read().split("=")[1].strip())\ntools.any(key=key)', { tools });
  assert.equal(run.output, "[secret SHOP_API_KEY]\n");
  assert.deepEqual(run.tool_calls[0].input, { key: SECRET });
  assert.equal(JSON.stringify(s.runtime.runs.get(run.run_id)).includes(SECRET), false);

  await sendResults(s, run, [{ id: run.tool_calls[0].id, output: null }]);
  assert.equal(JSON.stringify(await Array.fromAsync(s.events(run.run_id))).includes(SECRET), false);
});

test("an error, or an output that breaks its schema, fails the call in the script", async () => {
  const typed = [{ ...PRICE, output_schema: { type: "number" } }];
  const run = await s.js(`await Promise.all([1, 2, 3, 4].map(async (n) => ${outcomeOf("tools.price({ n })")}))`, {
    tools: typed,
  });
  const outcomes = [
    { error: { message: "No such item.", code: "not_found" } },
    { error: { message: "It broke." } },
    { error: { message: "Sold out.", code: "E_STOCK" } },
    { output: "12" },
  ];

  const { body } = await sendResults(s, run, run.tool_calls.map(({ id }, at) => ({ id, ...outcomes[at] })));
  assert.deepEqual(body.result, [
    ["not_found", "No such item."],
    ["failed", "It broke."],
    ["failed", "Sold out. (E_STOCK)"],
    [
      "failed",
      'The result of price does not match its output_schema. The value type "string" is invalid. Expected "number".',
    ],
  ]);
});

test("arguments are checked against the schema before the caller sees them", async () => {
  const input_schema = {
    type: "object",
    properties: { n: { type: "integer" }, item: { $ref: "#/$defs/Item" }, at: { type: "string", format: "date-time" } },
    required: ["n"],
    additionalProperties: false,
    $defs: { Item: { type: "object", properties: { sku: { pattern: "^(a+)+$" } }, required: ["toString"] } },
  };
  const attempt = async (args) => {
    const run = await s.js(outcomeOf(`tools.price(${JSON.stringify(args)})`), { tools: [{ ...PRICE, input_schema }] });
    if (!run.tool_calls) return run.result.join(" ").replace("invalid_arguments Invalid arguments for price. ", "");

    await answerAll(s, run);
    return run.tool_calls[0].input;
  };

  assert.equal(await attempt({}), 'The value does not have required property "n".');
  assert.equal(await attempt({ n: 1.5 }), 'n: The value type "number" is invalid. Expected "integer".');
  assert.equal(await attempt({ n: 1, m: 2 }), "m: The schema does not allow it.");
  assert.equal(await attempt({ n: 1, item: {} }), 'item: The value does not have required property "toString".');
  assert.match(await attempt({ n: 1, item: { sku: `${"a".repeat(60)}b` } }), /^limit_exceeded .*Simplify/);
  assert.deepEqual(await attempt({ n: "7", item: null, at: "2027-01-01T00:00:00" }), {
    n: 7,
    at: "2027-01-01T00:00:00",
  });
});

test("a tool that cannot be used is refused, with its place and the remedy", async () => {
  const withSchema = (input_schema) => [{ name: "a", input_schema }];

  for (
    const [tools, message] of [
      [[{ name: "a b" }], /tools\.0\.name: Use 1 to 64/],
      [[PRICE, PRICE], /tools\.1\.name: Two tools/],
      [[{ name: "read_file" }], /has a tool named read_file\. Rename/],
      [[{ name: "execute_code" }], /reserved/],
      [[{ name: "then" }], /reserved/],
      [[{ name: "a", effects: ["delete"] }], /tools\.0\.effects/],
      [withSchema({ type: "string" }), /must be "object"/],
      [withSchema({ properties: { a: { type: "int" } } }), /"int" is not a type/],
      [withSchema({ properties: { a: "string" } }), /map each name to a schema/],
      [withSchema({ properties: { a: { $ref: "#/$defs/B" } } }), /leads to nothing/],
      [[{ name: "a", output_schema: { pattern: "(" } }], /tools\.0\.output_schema: .*regular expression/],
    ]
  ) {
    for (const [path, body] of [["/v1/runs", { code: "1", tools }], ["/v1/tools/describe", { tools }]]) {
      const { status, body: { error } } = await s.post(path, body);
      assert.equal(status, 400);
      assert.match(error.message, message);
    }
  }
});

test("the name of a tool that is not enabled can be used, and gives none of that tool's rights", async () => {
  const options = { toolsets: ["todo"], tools: ["terminal", "read_file"].map((name) => ({ ...PRICE, name })) };

  assert.equal((await answerAll(s, await s.python("tools.terminal(n=2)", options))).result, 4);
  assert.match((await s.python('open(".env").read()', options)).error, /PermissionError/);
  assert.equal((await s.post("/v1/runs", { code: "1", engine: "native", ...options })).status, 403);
  assert.doesNotMatch((await s.post("/v1/tools/describe", options)).body.description, /subprocess|pathlib/);
});

test("under safe, only a tool that says that it changes nothing is enabled", async () => {
  const options = { toolsets: ["safe"], tools: [ANY, { ...PRICE, effects: ["read"] }] };
  const run = await s.js(`[${outcomeOf("tools.any()")}, await tools.price({ n: 1 })]`, options);

  const { result: [[code, message], price] } = await answerAll(s, run);
  assert.deepEqual([code, price], ["not_enabled", 2]);
  assert.match(message, /safe rules out.*declare its effects/);
});

test("rules apply, and an approval is shown together with the calls that are open", async () => {
  const run = await s.js(
    `await Promise.all([113, 1, 666].map((n) => tools.price({ n }).catch((error) => error.code)))`,
    {
      tools,
    },
  );
  assert.deepEqual([run.status, run.approvals.length, run.tool_calls.length], ["awaiting_approval", 1, 1]);

  const answered = await answerAll(s, run);
  assert.deepEqual([answered.status, answered.approvals, answered.tool_calls], [run.status, run.approvals, undefined]);

  await s.post(`/v1/approvals/${run.approvals[0].id}`, { decision: "once" });
  const { body: approved } = await s.get(`/v1/runs/${run.run_id}?wait=true`);
  assert.deepEqual((await answerAll(s, approved)).result, [226, 2, "denied"]);
});

test("the tools are in help, dir, the search and the description, for that run only", async () => {
  const code = `["price" in dir(tools), tools.price.__doc__, tools.search_tools(query="price")["tools"][0]["name"],
tools.describe_tools(names=["price"])["tools"]]`;
  const { result: [isListed, help, found, schemas] } = await s.python(code, { tools });
  assert.deepEqual([isListed, found, schemas], [true, "price", [PRICE]]);
  assert.match(help, /^price\(.*n: int[^]*The price of an item/);
  assert.equal((await s.python("tools.price(n=1)")).error_code, "unknown_tool");

  const { body } = await s.post("/v1/tools/describe", { tools: [PRICE], toolsets: ["file"] });
  assert.deepEqual([body.name, body.input_schema.required], ["execute_code", ["code"]]);
  assert.match(body.description, /\nprice\(n: int\).*# The price of an item\.\nread_file/);
});

test("results that are unknown, repeated, late, malformed or another token's are refused, all or none", async () => {
  const run = await s.js("await Promise.all([1, 2].map((n) => tools.price({ n })))", { tools });
  const [a, b] = run.tool_calls.map(({ id }) => ({ id, output: 0 }));
  const foreign = await s.js("await tools.price({ n: 1 })", { tools });
  const statusOf = async (results, api = s, of = run) => (await sendResults(api, of, results)).status;

  assert.equal(await statusOf([a, { id: "call_0", output: 1 }]), 404);
  assert.equal(await statusOf([{ id: foreign.tool_calls[0].id, output: 1 }]), 404);
  assert.equal(await statusOf([a], apiClient(s.url, OTHER_TOKEN)), 404);
  assert.equal(await statusOf([a], s, { run_id: "none" }), 404);
  assert.equal((await s.post(`/v1/approvals/${a.id}`, { decision: "once" })).status, 404);
  for (const results of [[], [a, a], [{ id: a.id }], [{ ...a, error: { message: "x" } }]]) {
    assert.equal(await statusOf(results), 400);
  }

  assert.deepEqual((await Promise.all([statusOf([a]), statusOf([a])])).sort(), [200, 409]);
  assert.equal(await statusOf([b, a]), 409);
  assert.deepEqual((await sendResults(s, run, [{ ...b, output: 5 }])).body.result, [0, 5]);
  assert.equal(await statusOf([b]), 409);
  await answerAll(s, foreign);
});

test("a call that the script has given up on is no longer listed, and takes no result", async () => {
  const run = await s.python(
    `import asyncio
try: await asyncio.wait_for(_call_tool_async("price", {"n": 1}), 0.3)
except TimeoutError: pass
tools.price(n=2)`,
    { tools },
  );
  const next = await eventually(async () => {
    const { body } = await s.get(`/v1/runs/${run.run_id}?wait=true`);
    return body.tool_calls[0].input.n === 2 && body;
  }, "the second call is listed");

  const { status, body: { error } } = await sendResults(s, run, [{ id: run.tool_calls[0].id, output: 1 }]);
  assert.deepEqual([status, /has cancelled/.test(error.message)], [409, true]);
  assert.equal((await answerAll(s, next)).result, 4);

  const cancellations = (await Array.fromAsync(s.events(run.run_id))).filter(({ event }) => /cancelled/.test(event));
  assert.deepEqual(cancellations.map(({ data }) => data), [{ id: run.tool_calls[0].id }]);
});

test("only the client that attached last is given a run's calls", async () => {
  const as = (id) => ({ "talaria-client-id": id });
  const request = { code: "tools.price(n=1) + tools.price(n=2)", tools };
  const start = () => s.post("/v1/runs", request, { ...as("a"), "idempotency-key": "attached" });
  const { body: run } = await start();
  const path = `/v1/runs/${run.run_id}`;
  const attach = (client_id, api = s) => api.post(`${path}/attach`, { client_id });

  assert.equal((await attach("x", apiClient(s.url, OTHER_TOKEN))).status, 404);
  assert.equal((await attach("b")).body.previous_client_id, null);
  assert.equal((await attach("c")).body.previous_client_id, "b");

  const results = [{ id: run.tool_calls[0].id, output: 10 }];
  const refused = [
    await start(),
    await s.post(`${path}/tool_results`, { results }, as("a")),
    await s.post(`${path}/resume`, {}, as("b")),
    await s.get(path, as("b")),
  ];
  assert.deepEqual(refused.map(({ status, body }) => [status, body.error.code]), Array(4).fill([412, "taken_over"]));
  assert.equal((await answerAll(s, (await s.get(path, as("c"))).body)).result, 14);
});

test("a cancelled run takes no results, and asks for the same calls when it is resumed", async () => {
  const run = await s.js("await tools.price({ n: 1 })", { tools });
  const { body: cancelled } = await s.post(`/v1/runs/${run.run_id}/cancel`);
  assert.deepEqual([cancelled.status, (await answerAll(s, run)).error.code], ["interrupted", "conflict"]);

  const { body: resumed } = await s.post(`/v1/runs/${run.run_id}/resume`);
  assert.deepEqual([resumed.tool_calls, (await answerAll(s, resumed)).result], [run.tool_calls, 2]);
});

test("waiting does not count against the time limit", async () => {
  const run = await s.js("await tools.price({ n: 1 })", { tools, timeout: 0.5 });
  await new Promise((resolve) => setTimeout(resolve, 700));
  assert.equal((await answerAll(s, run)).result, 2);
});

test("a quick approval needs no replay", async () => {
  const { run_id, approvals } = await s.js("await tools.echo({ n: 113 })");
  await s.post(`/v1/approvals/${approvals[0].id}`, { decision: "once" });

  const events = await Array.fromAsync(s.events(run_id));
  assert.deepEqual(events.map(({ event }) => event), ["call", "approval", "result", "end"]);
});

test("a misspelt name suggests the caller's tool, and a cancelled run does not ask to be resumed", async () => {
  assert.match((await s.python("tools.prices(n=1)", { tools })).error, /The nearest names are: price,/);

  const run = await s.js("await tools.any()", { tools });
  await s.post(`/v1/runs/${run.run_id}/cancel`);
  const { status, body } = await sendResults(s, run, [{ id: run.tool_calls[0].id, output: 1 }]);
  assert.deepEqual([status, body.error.message], [409, "The run was cancelled, and takes no more results."]);
});
