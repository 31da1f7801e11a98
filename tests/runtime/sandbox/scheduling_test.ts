import assert from "node:assert/strict";
import { NativeRuns } from "../../../runtime/runs/native/native_runs.ts";
import { Scheduler } from "../../../runtime/sandbox/scheduler.ts";
import { testRuntime } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { barrierTool, echo, hangingTool, simpleTool } from "../../support/tools.ts";

const NEVER = new AbortController().signal;
const MAX_COMPUTING = 4 * navigator.hardwareConcurrency;

/** A scheduler whose runs are named by their owner's letter and a number. `started` has their slots, in order. */
function schedulerOf(options) {
  const scheduler = new Scheduler({ maxComputing: 2, maxQueue: 9, hasRoom: () => true, ...options });
  const started = new Map();

  async function submit(names, group = "") {
    for (const name of names.split(" ")) {
      const admitted = scheduler.admit({ owner: name[0], group, maxRuns: options?.maxRuns ?? Infinity }, NEVER);
      Promise.resolve(admitted).then((slot) => started.set(name, slot));
    }
    return await order();
  }

  async function order() {
    await new Promise(setImmediate);
    return [...started.keys()].join(" ");
  }

  const end = (name) => (started.get(name)[Symbol.dispose](), order());
  return { scheduler, started, submit, order, end };
}

Deno.test("only runs that compute hold others back", async () => {
  const { submit, started, order, end } = schedulerOf();
  assert.equal(await submit("a1 a2 a3 a4 a5"), "a1 a2");

  started.get("a1").setComputing(false);
  assert.equal(await order(), "a1 a2 a3");

  started.get("a1").setComputing(true);
  assert.equal(await end("a2"), "a1 a2 a3");
  assert.equal(await end("a3"), "a1 a2 a3 a4");
});

Deno.test("owners take turns, however many runs each has queued", async () => {
  const { submit, end } = schedulerOf({ maxRuns: 1 });
  await submit("a1 a2 a3 a4 b1 b2 c1");

  let order = "a1";
  for (let ended = 0; ended < 6; ended++) order = await end(order.split(" ").at(-1));
  assert.equal(order, "a1 a2 b1 c1 a3 b2 a4");
});

Deno.test("without memory, an owner has one run in each group, so that nested runs cannot deadlock", async () => {
  let hasMemory = false;
  const { scheduler, submit, order } = schedulerOf({ maxComputing: 9, hasRoom: () => hasMemory });

  await submit("a1 a2 b1");
  assert.equal(await submit("a3 a4", "rows"), "a1 b1 a3");

  hasMemory = true;
  scheduler.dispatch();
  assert.equal(await order(), "a1 b1 a3 a2 a4");
});

Deno.test("a hundred scripts can wait at once", async () => {
  await using t = await testRuntime({ tools: [barrierTool(100).tool] });
  const numbers = Array.from({ length: 100 }, (_, n) => n);

  const runs = await Promise.all(numbers.map((n) => t.python(`tools.meet(n=${n})["n"]`)));
  assert.deepEqual(runs.map(({ result }) => result), numbers);
});

Deno.test("a token that fills the cores and its queue does not keep another token waiting", async () => {
  const tokens = { other: { token: "other-token", toolsets: ["file"] } };
  await using s = await testServer({ config: { server: { tokens }, sandbox: { max_queue: 1 } } });
  const spin = () => s.post("/v1/runs", { language: "javascript", code: "for (;;);", wait: false });

  const statuses = [];
  for (let run = 0; run < MAX_COMPUTING + 2; run++) statuses.push((await spin()).status);
  assert.deepEqual(statuses, [...Array(MAX_COMPUTING + 1).fill(202), 429]);

  assert.equal((await apiClient(s.url, "other-token").js("1 + 1")).result, 2);
});

Deno.test("runs wait while sandbox.total_memory_mb is in use", async () => {
  const events = [];
  const note = simpleTool("note", ({ event }) => events.push(event));
  await using t = await testRuntime({ tools: [note], config: { sandbox: { total_memory_mb: 40 } } });

  const holding = Promise.withResolvers();
  const large = `const kept = new Uint8Array(50e6).fill(1), sleep = () => new Promise((wake) => setTimeout(wake, 300))
    await sleep(); console.log("holding"); await sleep(); await tools.note({ event: "large ends" })`;
  const first = t.js(large, { onOutput: holding.resolve });
  await holding.promise;

  await Promise.all([first, t.js('await tools.note({ event: "small starts" })')]);
  assert.deepEqual(events, ["large ends", "small starts"]);
});

Deno.test("a new session takes the place of the longest idle one while the memory is in use", async () => {
  await using t = await testRuntime({ config: { sandbox: { total_memory_mb: 10 } } });
  for (const session of ["a", "b", "c"]) await t.js("var kept = 1", { session });

  assert.equal((await t.js("kept", { session: "b" })).result, 1);
  assert.match((await t.js("1", { session: "a" })).stderr, /lost, because .*sandbox\.total_memory_mb/);
});

Deno.test("many runs at once each get their own answer", async () => {
  await using t = await testRuntime({ tools: [echo] });
  const numbers = Array.from({ length: 100 }, (_, n) => n);

  const runs = await Promise.all(
    numbers.map((n) => t.js("console.log((await tools.echo(inputs)).n)", { inputs: { n } })),
  );
  assert.deepEqual(runs.map(({ output }) => output), numbers.map((n) => `${n}\n`));
});

Deno.test("the queue is bounded, a waiting run can leave it, and waiting uses none of a run's time", async () => {
  const hanging = hangingTool();
  await using t = await testRuntime({ tools: [hanging.tool], config: { sandbox: { pool_size: 1, max_queue: 2 } } });

  const blocker = t.js("await tools.hang()", { timeout: 2 });
  await hanging.called;
  const leaving = new AbortController();
  const waiting = [t.js("1", { signal: leaving.signal }), t.js("2", { timeout: 1 })];

  const refused = await t.js("3");
  assert.equal(refused.error_code, "limit_exceeded");
  assert.match(refused.error, /sandbox\.max_queue/);

  leaving.abort();
  const statuses = (await Promise.all([blocker, ...waiting])).map(({ status }) => status);
  assert.deepEqual(statuses, ["timeout", "interrupted", "success"]);
});

Deno.test("closing a runtime interrupts its runs, waiting or running", async () => {
  const hanging = hangingTool();
  await using t = await testRuntime({ tools: [hanging.tool], config: { sandbox: { pool_size: 1 } } });

  const runs = [t.js("await tools.hang()"), t.js("1")];
  await hanging.called;
  await t.runtime.close();

  assert.deepEqual((await Promise.all(runs)).map(({ status }) => status), ["interrupted", "interrupted"]);
  await assert.rejects(t.js("1"), /runtime is closed/);
});

const OTHER = { tokens: { other: { token: "other-token", toolsets: ["file"] } } };

Deno.test("a token that fills the sessions and their queue does not shut another token out", async () => {
  const config = { server: OTHER, sandbox: { max_queue: 1 }, code_execution: { max_session_kernels: 1 } };
  await using s = await testServer({ config });
  const code = "await new Promise((wake) => setTimeout(wake, 1e6))";
  const sleep = () => s.post("/v1/runs", { language: "javascript", code, session: "s", wait: false });

  assert.deepEqual([(await sleep()).status, (await sleep()).status, (await sleep()).status], [202, 202, 429]);
  assert.equal((await apiClient(s.url, "other-token").js("1 + 1", { session: "s" })).result, 2);
});

for (const limit of [{ code_execution: { max_session_kernels: 3 } }, { sandbox: { total_memory_mb: 60 } }]) {
  Deno.test(`a token's new sessions replace its own, and not another's: ${JSON.stringify(limit)}`, async () => {
    await using s = await testServer({ config: { server: OTHER, ...limit } });
    const other = apiClient(s.url, "other-token");
    await other.js("var kept = 1", { session: "s" });

    const code = "var kept = new Uint8Array(40e6).fill(1); await new Promise((wake) => setTimeout(wake, 100))";
    for (const session of ["a", "b", "c", "d"]) await s.js(code, { session });

    assert.equal((await other.js("kept", { session: "s" })).result, 1);
    assert.match((await s.js("1", { session: "a" })).stderr, /were lost/);
  });
}

Deno.test("owners take turns on the native engine, and each has its own queue", async () => {
  const [order, gate] = [[], Promise.withResolvers()];
  const engine = { run: (name) => (order.push(name), gate.promise) };
  const native = new NativeRuns(engine, { max_native_runs: 1 }, 2);

  const runs = ["a1", "a2", "a3", "b1"].map((name) => {
    const scope = { principal: { owner: name[0] }, machine: {} };
    native.checkRoom(name[0]);
    return native.run(name, { scope, signal: NEVER, prepare() {}, onBegin() {} });
  });
  await new Promise(setImmediate);
  assert.deepEqual(order, ["a1"]);
  assert.throws(() => native.checkRoom("a"), /Too many native runs/);

  gate.resolve();
  await Promise.all(runs);
  assert.deepEqual(order, ["a1", "a2", "b1", "a3"]);
});
