import assert from "node:assert/strict";
import { join } from "node:path";
import { createRuntime } from "../../../mod.ts";
import { approver, exists } from "../../support/approver.ts";
import { SHARED_CACHE } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";
import { echo, simpleTool, slow } from "../../support/tools.ts";

/** What the two tools with effects have done. `send` asks. */
const done = [];
const effects = ["note", "send"].map((name) => simpleTool(name, ({ n }) => done.push(`${name} ${n}`), ["write"]));
const SENDING = { tools: [...effects, echo, slow], config: { approval: { require_confirmation: ["^send "] } } };

/** Most tests share one server, and so start in the sandbox that the last resume has left. */
let s;
const test = suite("approvals over HTTP", async () => s = await testServer(SENDING), {
  beforeEach: () => done.length = 0,
});

async function decide(s, decision) {
  const [{ id, run_id }, ...others] = await s.approvals();
  assert.deepEqual([others, (await s.post(`/v1/approvals/${id}`, { decision })).status], [[], 200]);
  return await s.settled(run_id);
}

test("a pipeline waits for approval across a restart, and finishes without repeating anything", async () => {
  await using s = await testServer({ files: { "sub/scratch/a": "" }, config: { sandbox: { pool_size: 1 } } });

  const waiting = await s.python(`
import random, time, uuid
drawn = [random.random(), time.time(), str(uuid.uuid4())]
tools.terminal(cmd="cd sub; export STAGE=two; echo once >> log")
print(drawn)
tools.terminal(cmd="rm -r scratch")
print(tools.terminal(cmd="echo $STAGE; cat log")["stdout"], end="")
str(drawn)`);
  assert.equal(waiting.status, "awaiting_approval");
  assert.equal((await s.python("'the sandbox is free'")).result, "the sandbox is free");

  const [question] = await s.approvals();
  assert.deepEqual([question.run_id, question.tool, question.arguments], [waiting.run_id, "terminal", {
    cmd: "rm -r scratch",
  }]);
  await s.runtime.close();

  await using next = await createRuntime({ home: s.home, config: { sandbox: { cache_dir: SHARED_CACHE } } });
  const client = apiClient((await next.serve({ port: 0 })).url);
  assert.deepEqual(await client.approvals(), [question]);

  const run = await decide(client, "once");
  assert.deepEqual([run.status, run.output, run.tool_calls_made], ["success", `${waiting.output}two\nonce\n`, 3]);
  assert.deepEqual([`${run.result}\n`, run.calls[1].verdict], [waiting.output, "once"]);
  assert.equal(await exists(join(s.workspace, "sub/scratch")), false);

  const events = await Array.fromAsync(client.events(run.run_id));
  assert.equal(events.map(({ event, data }) => event === "output" ? data.text : "").join(""), run.output);
  assert.deepEqual(events.find(({ event }) => event === "approval").data, question);
});

test("a denial reaches the script, once asks again, and session holds across later stops", async () => {
  await s.js(
    "for (const n of [1, 1, 1, 2, 1]) console.log(await tools.send({ n }).then(() => n, (error) => error.code))",
  );
  let run;
  for (const decision of ["deny", "once", "session", "once"]) run = await decide(s, decision);

  assert.deepEqual([run.status, run.output], ["success", "denied\n1\n1\n2\n1\n"]);
  assert.deepEqual(done, ["send 1", "send 1", "send 2", "send 1"]);
});

test("a run stops only when its other calls have settled, and asks one question at a time", async () => {
  const { run_id } = await s.js(`
const later = async () => [await tools.slow({ ms: 100 }), await tools.note({ n: 3 })];
await Promise.all([later(), tools.send({ n: 1 }), tools.send({ n: 2 })]); "done"`);
  assert.deepEqual([(await s.settled(run_id)).calls[0].status, done], ["success", []]);

  assert.equal((await decide(s, "once")).status, "awaiting_approval");
  assert.ok(done.includes("send 1"));
  assert.equal((await decide(s, "once")).result, "done");
  assert.deepEqual(done.sort(), ["note 3", "send 1", "send 2"]);
});

test("a script that keeps making calls while it waits still stops", async () => {
  await s.js("let sent; tools.send({ n: 1 }).then(() => sent = true); while (!sent) await tools.slow({ ms: 1 }); sent");
  assert.equal((await decide(s, "once")).result, true);
});

test("a question is answered once, even by two clients at the same moment", async () => {
  const { run_id } = await s.js("await tools.send({ n: 1 })");
  const [{ id }] = await s.approvals();

  assert.equal((await s.post(`/v1/approvals/${id}`, { decision: "yes" })).status, 400);
  const answers = await Promise.all([1, 2].map(() => s.post(`/v1/approvals/${id}`, { decision: "once" })));
  await s.settled(run_id);
  assert.deepEqual([answers.map(({ status }) => status).sort(), done], [[200, 409], ["send 1"]]);
});

test("cancelling a waiting run withdraws its question, and resuming asks again", async () => {
  const { run_id } = await s.js("await tools.send({ n: 1 })");
  const [{ id }] = await s.approvals();

  assert.equal((await s.post(`/v1/runs/${run_id}/cancel`)).body.status, "interrupted");
  assert.deepEqual([await s.approvals(), (await s.post(`/v1/approvals/${id}`, { decision: "once" })).status], [
    [],
    404,
  ]);

  assert.equal((await s.post(`/v1/runs/${run_id}/resume`)).body.status, "awaiting_approval");
  assert.deepEqual([(await decide(s, "once")).status, done], ["success", ["send 1"]]);
});

test("a run that was narrowed stays narrow after it resumes", async () => {
  await s.js("await tools.send({ n: 1 }); await tools.note({ n: 2 })", { toolsets: ["send"] });
  assert.equal((await decide(s, "once")).error_code, "not_enabled");
});

test("a runtime that was given approve asks that, and its runs do not stop", async () => {
  const { approve, asked } = approver("once");
  await using s = await testServer({ ...SENDING, approve });

  assert.deepEqual([(await s.js("await tools.send({ n: 1 })")).status, asked.length], ["success", 1]);
});

test("the date moves on during a wait for approval, but the script's own timeouts do not", async () => {
  await s.python(`import asyncio, time
began = time.time()
async with asyncio.timeout(3):
    await _call_tool_async("send", {"n": 1})
    await _call_tool_async("slow", {"ms": 1})
time.time() - began > 3`);
  await new Promise((resolve) => setTimeout(resolve, 3100));

  const run = await decide(s, "once");
  assert.deepEqual([run.error, run.result, done], [null, true, ["send 1"]]);
});

test("a waiting run is not resumed by someone who lacks its tool", async () => {
  const { run_id } = await s.js("await tools.send({ n: 1 })");

  await using other = await createRuntime({ home: s.home, approve: () => "once" });
  await assert.rejects(other.runs.resume(run_id), /waiting to call send/);
  assert.equal((await decide(s, "once")).status, "success");
});

test("a run's background process outlives its wait for approval", async () => {
  const { status } = await s.js(`
await tools.process({ action: "start", name: "echoes", cmd: "head -n 1" });
await tools.send({ n: 1 });
await tools.process({ action: "submit", name: "echoes", data: "alive" });
(await tools.process({ action: "wait", name: "echoes" })).output`);

  assert.deepEqual([status, (await decide(s, "once")).result], ["awaiting_approval", "alive\n"]);
});

test("an approved command does not run anywhere but in the folder that it was meant for", async () => {
  await using s = await testServer({ config: { approval: { require_confirmation: ["^touch"] } } });
  await s.js('await tools.terminal({ cmd: "mkdir a && cd a" }); await tools.terminal({ cmd: "touch mark" })');
  await Deno.remove(join(s.workspace, "a"));

  assert.match((await decide(s, "once")).error, /folder, .*\/a, has gone, so the command was not run/);
  assert.deepEqual([...Deno.readDirSync(s.workspace)], []);
});

test("the operator answers for a run that has kept its process", async () => {
  const { run_id } = await s.js("await tools.send({ n: 1 }); await tools.send({ n: 2 }); 'sent'", { session: "kept" });
  const options = { home: s.home, config: { sandbox: { cache_dir: SHARED_CACHE } } };

  await using nobody = await createRuntime(options);
  assert.deepEqual([(await nobody.runs.resume(run_id)).status, done], ["awaiting_approval", []]);

  await using operator = await createRuntime({ ...options, approve: () => "once" });
  assert.deepEqual([(await operator.runs.resume(run_id)).result, done], ["sent", ["send 1", "send 2"]]);
});

test("a resume that nobody answers leaves the question its id", async () => {
  const { run_id } = await s.js("await tools.send({ n: 1 })");
  const before = await s.approvals();

  assert.equal((await s.runtime.runs.resume(run_id)).status, "awaiting_approval");
  assert.deepEqual(await s.approvals(), before);
  assert.deepEqual([(await decide(s, "once")).status, done], ["success", ["send 1"]]);
});

test("a run that has stopped shows its unfinished line, and says if its output is cut", async () => {
  const shown = async (code) => {
    const { run_id } = await s.js(`${code}; await tools.send({ n: 1 })`);
    return (await s.post(`/v1/runs/${run_id}/cancel`)).body;
  };

  assert.partialDeepStrictEqual(await shown("process.stdout.write('a b')"), { output: "a b", truncated: false });
  assert.ok((await shown("for (const _ of '123') { console.log('x'.repeat(1e6)); await tools.echo() }")).truncated);
});

test("a null in the body does not undo the toolsets in the query", async () => {
  const body = { code: "await tools.note({ n: 1 })", language: "javascript", toolsets: null };

  assert.equal((await s.post("/v1/runs?toolsets=file", body)).body.error_code, "not_enabled");
});
