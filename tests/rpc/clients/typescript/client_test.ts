import assert from "node:assert/strict";
import { join } from "node:path";
import { context, createTraceState, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { z } from "zod";
import * as zodMini from "zod/mini";
import { z as zod3 } from "zod/v3";
import { Talaria } from "../../../../rpc/clients/typescript/mod.js";
import { packageFile } from "../../../../runtime/process/deno_command.ts";
import { outputOf } from "../../../packaging/new_user.ts";
import { findProgram } from "../../../support/programs.ts";
import { testServer } from "../../../support/server.ts";
import { mockServer } from "../../../support/stand_in.ts";
import { suite } from "../../../support/suite.ts";
import { CASES, runCase } from "./cases.js";

let server;
const config = { approval: { require_confirmation: ["needs-approval"] } };
const test = suite("the TypeScript client", async () => server = await testServer({ config }));

for (const [name, body] of Object.entries(CASES)) test(name, () => runCase(body, { ...server, z }));

for (const runtime of ["node", "bun"]) {
  test(`all of that holds in ${runtime}`, async () => {
    const args = [join(import.meta.dirname, "run_cases.js"), server.url, server.token, packageFile("zod")];
    assert.equal(await outputOf(new Deno.Command(runtime, { args })), `${Object.keys(CASES).length} passed\n`);
  }, { ignore: !findProgram(runtime) });
}

test("a result has every field of the server's", async () => {
  await using talaria = new Talaria({ url: server.url, token: server.token });
  const script = { code: "1", language: "javascript", files: {} };

  assert.deepEqual(
    Object.keys(await talaria.execute(script)),
    Object.keys((await server.post("/v1/runs", script)).body),
  );
});

test("a run joins the active span's trace, or a given one", async () => {
  const sent = [];
  await using mock = mockServer(({ headers }) => {
    sent.push([headers.traceparent, headers.tracestate]);
    return Response.json({ run_id: "a", status: "success" });
  });
  await using talaria = new Talaria({ url: mock.url, token: "token" });

  const [traceId, spanId, given] = ["1".repeat(32), "2".repeat(16), `00-${"3".repeat(32)}-${"4".repeat(16)}-01`];
  const active = trace.setSpanContext(ROOT_CONTEXT, {
    traceId,
    spanId,
    traceFlags: 1,
    traceState: createTraceState("a=b"),
  });

  await talaria.execute({ code: "1" });
  context.setGlobalContextManager({ active: () => active, disable() {} });
  try {
    await talaria.execute({ code: "1" });
    await talaria.execute({ code: "1", traceparent: given });
  } finally {
    context.disable();
  }
  assert.deepEqual(sent, [[undefined, undefined], [`00-${traceId}-${spanId}-01`, "a=b"], [given, undefined]]);
});

test("a call that another process began is not repeated after a stop at a prompt", async () => {
  const run = { run_id: "a", calls: [{ tool: "pay", status: "running" }] };
  const asking = { ...run, status: "awaiting_approval", approvals: [{ id: "b", run_id: "a" }] };
  let state = { ...run, status: "running" };

  await using mock = mockServer(({ path, query, json }) => {
    if (path.endsWith("/attach")) return { previous_client_id: null };
    if (query.wait && state.status === "running") state = asking;
    if (json?.results) state = { ...run, status: "success", result: json.results[0].error?.code };
    return state;
  });
  await using talaria = new Talaria({ url: mock.url, token: "token" });
  const tools = { pay: () => "paid twice" };

  await assert.rejects(talaria.attach("a", { tools }), { code: "approval_required" });
  state = { ...run, status: "awaiting_tool_results", tool_calls: [{ id: "c", name: "pay", input: {} }] };
  assert.equal((await talaria.attach("a", { tools })).result, "outcome_unknown");
});

test("zod 3 and zod/mini give their schemas too", async () => {
  await using talaria = new Talaria({ url: server.url, token: server.token });
  const tools = {
    older: { inputSchema: zod3.object({ apples: zod3.number().default(3) }), execute: ({ apples }) => apples },
    mini: { inputSchema: zodMini.object({ pears: zodMini.number() }), execute: ({ pears }) => pears },
  };

  assert.deepEqual((await talaria.execute({ code: "[tools.older(), tools.mini(pears=4)]", tools })).result, [3, 4]);
  assert.match((await talaria.modelTools({ tools })).anthropic[0].description, /apples[^]*pears|pears[^]*apples/);
});
