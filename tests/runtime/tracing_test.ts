import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import * as otel from "@opentelemetry/api";
import { testCli } from "../support/cli.ts";
import { failure, modelServer } from "../support/model_server.ts";
import { eventually } from "../support/processes.ts";
import { testRuntime } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";
import { dotenv } from "../support/stand_in.ts";
import { suite } from "../support/suite.ts";

const PRIVATE = "words-that-no-span-may-hold";
const CALLER = "00f067aa0ba902b7";
const ERROR = 2;

const newTrace = () => crypto.randomUUID().replaceAll("-", "");
const traceparent = (trace, flags = "01") => `00-${trace}-${CALLER}-${flags}`;

function plain(attributes) {
  const valueOf = (value) => value.arrayValue?.values.map(valueOf) ?? Object.values(value)[0];
  return Object.fromEntries(attributes.map(({ key, value }) => [key, valueOf(value)]));
}

/** An OTLP collector on loopback. It reads the spans of JSON requests, and keeps the bytes of all. */
function collector(status = 200) {
  const [requests, spans] = [[], []];

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { url, headers } = request;
    const seen = { path: new URL(url).pathname, headers: Object.fromEntries(headers), bytes: await request.bytes() };
    const text = new TextDecoder().decode(seen.bytes);
    requests.push({ ...seen, text });

    const isJson = seen.headers["content-type"] === "application/json";
    for (const { resource, scopeSpans } of isJson ? JSON.parse(text).resourceSpans : []) {
      for (const span of scopeSpans.flatMap(({ spans }) => spans)) {
        spans.push({ ...span, attributes: plain(span.attributes), resource: plain(resource.attributes) });
      }
    }
    return new Response(isJson ? "{}" : null, { status });
  });

  const url = `http://127.0.0.1:${server.addr.port}`;
  return {
    url,
    requests,
    spans,
    variables: {
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      OTEL_BSP_SCHEDULE_DELAY: "10",
    },
    trace: (id, count) =>
      eventually(() => {
        const found = spans.filter(({ traceId }) => traceId === id);
        return found.length >= count && found;
      }, `${count} spans have arrived`),
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

/** Each span as the path of names that leads to it from `root`. */
function pathsOf(spans, root) {
  const pathOf = ({ name, parentSpanId }) =>
    parentSpanId === root ? name : `${pathOf(spans.find(({ spanId }) => spanId === parentSpanId))} > ${name}`;
  return spans.map(pathOf).sort();
}

let otlp, t, replies;

const test = suite("tracing", async () => {
  await using stack = new AsyncDisposableStack();
  otlp = stack.use(collector());
  const model = stack.use(modelServer(() => replies.shift()));
  const variables = { ...otlp.variables, OTEL_SERVICE_NAME: "reports", OTEL_EXPORTER_OTLP_HEADERS: "x-team=seven" };

  t = stack.use(
    await testServer({ files: { "a.txt": PRIVATE }, homeFiles: dotenv(variables), config: { model: model.config } }),
  );
  return stack.move();
});

const run = async (code, headers) => (await t.post("/v1/runs", { code, language: "javascript" }, headers)).body;

test("a run and its calls join the caller's trace, and hold none of their data", async () => {
  const id = newTrace();
  const code = `
    await tools.read_file({ path: "a.txt" });
    require("fs").readFileSync("a.txt");
    await tools.read_file({ path: "${PRIVATE}" }).catch(() => {});
    await _call_tool("${PRIVATE}", {}).catch(() => {});
    throw new Error("${PRIVATE}")`;
  const { run_id } = await run(code, { traceparent: traceparent(id), tracestate: "vendor=1" });
  const spans = await otlp.trace(id, 4);

  assert.deepEqual(pathsOf(spans, CALLER), [
    "run javascript",
    "run javascript > execute_tool read_file",
    "run javascript > execute_tool read_file",
    "run javascript > execute_tool unknown",
  ]);
  assert.deepEqual(spans.map(({ status, attributes }) => [status.code, attributes["error.type"]]), [
    [0, undefined],
    [ERROR, "not_found"],
    [ERROR, "unknown_tool"],
    [ERROR, "script_error"],
  ]);
  assert.deepEqual(spans[0].attributes, {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "read_file",
    "gen_ai.tool.type": "function",
    "talaria.run.id": run_id,
    "talaria.call.id": 1,
  });
  assert.deepEqual(spans[3].attributes, {
    "talaria.run.id": run_id,
    "talaria.run.language": "javascript",
    "talaria.run.engine": "wasm",
    "talaria.run.status": "error",
    "talaria.run.resumed": false,
    "talaria.run.tool_calls": 3,
    "error.type": "script_error",
  });
  assert.deepEqual([spans[0].traceState, spans[0].resource["service.name"]], ["vendor=1", "reports"]);
  assert.deepEqual([otlp.requests[0].path, otlp.requests[0].headers["x-team"]], ["/v1/traces", "seven"]);
  assert.ok(otlp.requests.every(({ text }) => !text.includes(PRIVATE)));
  assert.equal(Deno.env.get("OTEL_SERVICE_NAME"), undefined);
});

test("runs at the same time keep to their own traces, and an unsampled caller gets no spans", async () => {
  const [unsampled, ...ids] = Array.from({ length: 4 }, newTrace);
  const code = "await Promise.all([tools.list_files({}), tools.list_files({})])";
  await run(code, { traceparent: traceparent(unsampled, "00") });
  const runs = await Promise.all(ids.map((id) => run(code, { traceparent: traceparent(id) })));

  for (const [index, id] of ids.entries()) {
    const spans = await otlp.trace(id, 3);
    assert.deepEqual(spans.map(({ attributes }) => attributes["talaria.run.id"]), Array(3).fill(runs[index].run_id));
  }
  assert.deepEqual(otlp.spans.filter(({ traceId }) => traceId === unsampled), []);
});

test("a run without a valid traceparent starts a trace, and stays in it when it is resumed", async () => {
  const code = "await tools.list_files({}); await new Promise((end) => setTimeout(end, 200_000))";
  const submitted = await t.post("/v1/runs", { code, language: "javascript", wait: false }, { traceparent: "00-x" });
  const { run_id } = submitted.body;
  const { traceId } = await eventually(
    () => otlp.spans.find(({ attributes }) => attributes["talaria.run.id"] === run_id),
    "the call has ended",
  );
  await t.post(`/v1/runs/${run_id}/cancel`);

  const other = newTrace();
  await t.post(`/v1/runs/${run_id}/resume`, { wait: false }, { traceparent: traceparent(other) });
  await t.post(`/v1/runs/${run_id}/cancel`);
  const spans = await otlp.trace(traceId, 3);

  assert.deepEqual(pathsOf(spans, undefined), [
    "run javascript",
    "run javascript > execute_tool list_files",
    "run javascript > run javascript",
  ]);
  assert.deepEqual(spans[2].links.map((link) => [link.traceId, link.spanId]), [[other, CALLER]]);
});

test("calls after a wait for the caller's tools are in the run's trace, not in that of the request with the results", async () => {
  const id = newTrace();
  const tools = [{ name: "price", description: "A price.", input_schema: { type: "object" } }];
  const script = { code: "await tools.price({}); await tools.list_files({})", language: "javascript", tools };
  const { body: { run_id, tool_calls } } = await t.post("/v1/runs", script, { traceparent: traceparent(id) });

  const results = [{ id: tool_calls[0].id, output: PRIVATE }];
  await t.post(`/v1/runs/${run_id}/tool_results`, { results }, { traceparent: traceparent(newTrace()) });
  assert.deepEqual(pathsOf(await otlp.trace(id, 3), CALLER), [
    "run javascript",
    "run javascript > execute_tool list_files",
    "run javascript > execute_tool price",
  ]);
});

test("an MCP request joins its caller's trace", async () => {
  const id = newTrace();
  const params = { name: "execute_code", arguments: { code: "1", language: "javascript" } };
  const headers = { traceparent: traceparent(id), accept: "application/json, text/event-stream" };
  await t.post("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params }, headers);

  assert.deepEqual(pathsOf(await otlp.trace(id, 1), CALLER), ["run javascript"]);
});

test("the library joins the active span of the program that embeds it", async () => {
  const storage = new AsyncLocalStorage();
  const active = () => storage.getStore() ?? otel.ROOT_CONTEXT;
  otel.context.setGlobalContextManager({ active, with: (context, work) => storage.run(context, work), disable() {} });
  using _restore = { [Symbol.dispose]: () => otel.context.disable() };

  const traceId = newTrace();
  const caller = otel.trace.setSpanContext(otel.ROOT_CONTEXT, { traceId, spanId: CALLER, traceFlags: 1 });
  await otel.context.with(caller, () => t.runtime.execute({ code: "1", language: "javascript" }));
  assert.deepEqual(pathsOf(await otlp.trace(traceId, 1), CALLER), ["run javascript"]);
});

test("an agent's model calls, and the script under its execute_code call, are in one trace", async () => {
  const code = 'await tools.read_file({ path: "a.txt" })';
  replies = [{ calls: [["execute_code", { code, language: "javascript" }]] }, failure(400, PRIVATE)];
  await using chat = await t.runtime.chat();
  await chat.send(PRIVATE);

  const agent = await eventually(() => otlp.spans.find(({ name }) => name === "invoke_agent"), "the agent has ended");
  const spans = await otlp.trace(agent.traceId, 6);
  assert.deepEqual(pathsOf(spans, undefined), [
    "invoke_agent",
    "invoke_agent > chat scripted",
    "invoke_agent > chat scripted",
    "invoke_agent > execute_tool execute_code",
    "invoke_agent > execute_tool execute_code > run javascript",
    "invoke_agent > execute_tool execute_code > run javascript > execute_tool read_file",
  ]);

  const [answered, failed] = spans.filter(({ name }) => name === "chat scripted");
  const { "server.port": port, ...attributes } = answered.attributes;
  assert.deepEqual(attributes, {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "scripted",
    "gen_ai.response.finish_reasons": ["tool_call"],
    "gen_ai.usage.input_tokens": 10,
    "gen_ai.usage.output_tokens": 5,
    "server.address": "127.0.0.1",
  });
  assert.deepEqual([typeof port, answered.kind, failed.status.code, agent.status.code], ["number", 3, ERROR, ERROR]);
  assert.ok(otlp.requests.every(({ text }) => !text.includes(PRIVATE)));
});

Deno.test("a run that another process resumes after an approval stays under its caller", async () => {
  await using otlp = collector();
  await using cli = await testCli({ files: { "scratch/a": "" } });
  await Deno.writeTextFile(`${cli.home}/.env`, dotenv(otlp.variables)[".env"]);
  const id = newTrace();

  const api = await cli.serve();
  const script = { code: 'await tools.terminal({ cmd: "rm -r scratch" })', language: "javascript" };
  const { body: { run_id, status } } = await api.post("/v1/runs", script, { traceparent: traceparent(id) });
  api.server.kill("SIGTERM");
  await api.server.finish();
  assert.equal((await cli.run(["runs", "resume", run_id, "--yes"])).code, 0);

  const spans = await otlp.trace(id, 4);
  assert.deepEqual([...new Set(pathsOf(spans, CALLER))], ["run javascript", "run javascript > execute_tool terminal"]);
  assert.deepEqual(
    spans.map((
      { status, attributes },
    ) => [status.code, attributes["talaria.run.status"] ?? attributes["talaria.cancelled"]]),
    [[0, true], [0, status], [0, undefined], [0, "success"]],
  );
});

Deno.test("a command sends protobuf by default, under TRACEPARENT, before it exits", async () => {
  await using otlp = collector();
  await using cli = await testCli();
  const id = newTrace();

  const variables = { OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url, TRACEPARENT: traceparent(id) };
  const { code, stderr } = await cli.run(["call", "list_files"], "", variables);
  const [{ headers, bytes, text }] = otlp.requests;

  assert.deepEqual([code, stderr, headers["content-type"]], [0, "", "application/x-protobuf"]);
  assert.ok(bytes.toHex().includes(id) && bytes.toHex().includes(CALLER) && text.includes("execute_tool list_files"));
});

Deno.test("tracing that is switched off, or cannot work, does not stop a call", async () => {
  await using otlp = collector(401);
  const cases = [
    [{ OTEL_SDK_DISABLED: "true" }, /^$/],
    [{ OTEL_TRACES_EXPORTER: "none" }, /^$/],
    [{ OTEL_TRACES_EXPORTER: "zipkin" }, /^Tracing is off. OTEL_TRACES_EXPORTER is zipkin/],
    [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, /^Tracing is off. The OTLP protocol grpc is not supported/],
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url.slice(7) }, /^Tracing is off. The OTLP endpoint is not a whole URL/],
    [{}, /^Spans were not sent to the collector: Unauthorized\. Check OTEL_EXPORTER_OTLP_ENDPOINT\.$/],
  ];

  for (const [variables, warning] of cases) {
    assert.equal(otlp.requests.length, 0);
    await using t = await testRuntime({ homeFiles: dotenv({ ...otlp.variables, ...variables }), toolsets: ["todo"] });
    await t.call("todo", {});
    await t.runtime.close();
    assert.match(t.notices.map(({ message }) => message).join("\n"), warning);
  }
});
