/** While another process holds the store's write lock, the host goes on answering, and its writes wait. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { testCli } from "../../../support/cli.ts";
import { modelServer } from "../../../support/model_server.ts";
import { eventually } from "../../../support/processes.ts";
import { testRuntime } from "../../../support/runtime.ts";
import { testServer } from "../../../support/server.ts";
import { lockStore, query } from "../../../support/store.ts";
import { echo, simpleTool } from "../../../support/tools.ts";

/** Many ticks of the journal and of the scheduler, and far more than SQLite itself waits. */
const LOCKED_MS = 700;

/** A tool that answers when the test says so. */
function gatedTool(name, effects) {
  const [called, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  const tool = simpleTool(name, () => (called.resolve(), opened.promise), effects);
  return { tool, called: called.promise, open: () => opened.resolve(null) };
}

/** Starts work under the lock, checks that it waits without holding up timers, and gives its result. */
async function afterLock(home, start) {
  await using lock = await lockStore(home);
  let hasSettled = false;

  const began = performance.now();
  const work = start().finally(() => hasSettled = true);
  await sleep(LOCKED_MS);

  assert.ok(performance.now() - began < 5000, "the event loop was blocked");
  assert.equal(hasSettled, false);
  await lock.release();
  return await work;
}

Deno.test("a server answers at once under a lock, and work that must write fails after 10 s with the cause", async () => {
  await using cli = await testCli();
  const api = await cli.serve();
  const earlier = await api.js("1");
  const ticking = await api.js("for (;;) console.log(await new Promise((wake) => setTimeout(wake, 20, 'tick')))", {
    wait: false,
  });
  await api.post("/v1/tools/cronjob", { action: "create", schedule: "1s", code: "1", language: "javascript" });

  await using lock = await lockStore(cli.home);
  const began = performance.now();
  let refusals;
  const writing = Promise.all([
    api.post("/v1/runs", { code: "2", language: "javascript" }),
    api.post("/v1/tools/write_file", { path: "a.txt", content: "a" }),
    api.post(`/v1/runs/${ticking.run_id}/cancel`),
  ]).then((answers) => refusals = answers);

  let slowest = 0;
  while (!refusals) {
    for (const path of ["/healthz", "/v1/runs", `/v1/runs/${earlier.run_id}`, "/v1/approvals", "/metrics"]) {
      const asked = performance.now();
      assert.equal((await api.get(path)).status, 200);
      slowest = Math.max(slowest, performance.now() - asked);
    }
    await Promise.race([writing, sleep(50)]);
  }

  const waited = performance.now() - began;
  assert.ok(slowest < 1000, `an answer took ${slowest} ms`);
  assert.ok(waited >= 10_000 && waited < 15_000, `the writes waited ${waited} ms`);
  for (const { status, headers, body } of refusals) {
    assert.deepEqual([status, headers.get("retry-after")], [507, "5"]);
    assert.match(body.error.message, /^Nothing was done.*store\.db is locked by another process.*Try again/);
  }
  assert.deepEqual([...Deno.readDirSync(cli.workspace)], []);

  await lock.release();
  assert.equal((await api.js("3")).result, 3);
  assert.equal((await api.post(`/v1/runs/${ticking.run_id}/cancel`)).body.status, "interrupted");
  await eventually(async () => {
    const { body } = await api.post("/v1/tools/cronjob", { action: "list" });
    return body.jobs[0].last_status === "ok";
  }, "the job has fired");
});

Deno.test("each kind of write waits for a lock, and is made when that is released", async (test) => {
  await using model = modelServer(["Hello."]);
  const effects = [];
  const act = simpleTool("act", () => effects.push("acted"), ["write"]);
  const [before, within, last] = [gatedTool("before"), gatedTool("within", ["write"]), gatedTool("last")];
  await using t = await testRuntime({
    config: { model: model.config },
    toolsets: ["kanban", "cronjob", "code_execution"],
    tools: [act, echo, before.tool, within.tool, last.tool],
  });

  await test.step("a new run", async () => {
    assert.equal((await afterLock(t.home, () => t.js("6 * 7"))).result, 42);
  });

  await test.step("an effect", async () => {
    const running = t.js("await tools.before(); await tools.act()");
    await before.called;

    const { status } = await afterLock(t.home, async () => {
      before.open();
      await sleep(LOCKED_MS / 2);
      assert.deepEqual(effects, []);
      return await running;
    });
    assert.deepEqual([status, effects], ["success", ["acted"]]);
  });

  await test.step("the result of an effect", async () => {
    const calling = t.call("within");
    await within.called;
    await afterLock(t.home, () => (within.open(), calling));
  });

  await test.step("the end of a run", async () => {
    const running = t.js("await tools.last()");
    await last.called;

    const { run_id } = await afterLock(t.home, () => (last.open(), running));
    assert.deepEqual(query(t.home, "SELECT status, host FROM runs WHERE id = ?", run_id), [{
      status: "success",
      host: null,
    }]);
  });

  await test.step("a session", async () => {
    await afterLock(t.home, () => t.js("var kept = 5", { session: "s" }));
    assert.equal((await t.js("kept", { session: "s" })).result, 5);
  });

  await test.step("a board that is only read", async () => {
    assert.deepEqual((await afterLock(t.home, () => t.call("kanban_list"))).tasks, []);
  });

  await test.step("a job", async () => {
    await afterLock(t.home, () => t.call("cronjob", { action: "create", schedule: "1h", code: "1" }));
    assert.equal((await t.call("cronjob", { action: "list" })).count, 1);
  });

  await test.step("a chat", async () => {
    await using chat = await t.runtime.chat();
    assert.equal((await afterLock(t.home, () => chat.send("Hi"))).answer, "Hello.");
    assert.equal(t.runtime.listChats()[0].message_count, 2);
  });

  await test.step("a batch's row, which keeps its script's calls", async () => {
    const rows = [{ prompt: "Go", code: "await tools.echo()", language: "javascript", toolsets: ["all"] }];
    const [row] = await afterLock(t.home, () => Array.fromAsync(t.runtime.trajectories({ rows })));
    assert.deepEqual([row.completed, row.script_calls.map(({ name }) => name)], [true, ["echo"]]);
  });

  await test.step("a call without effects, which waits only when the runtime closes", async () => {
    await afterLock(t.home, async () => {
      assert.deepEqual(await t.call("echo", { n: 1 }), { n: 1 });
      await t.runtime.close();
    });
    assert.deepEqual(query(t.home, "SELECT status FROM runs ORDER BY number DESC LIMIT 1"), [{ status: "success" }]);
  });

  assert.deepEqual(t.notices.filter(({ level }) => level === "warning"), []);
});

Deno.test("an approval's answer waits for a lock, also for a run that keeps its process", async () => {
  await using s = await testServer({ config: { approval: { require_confirmation: [".*"] } } });

  for (const more of [{}, { session: "kept" }]) {
    const { run_id, approvals: [{ id }] } = await s.js("await tools.list_files(); 'done'", more);
    const { status } = await afterLock(s.home, () => s.post(`/v1/approvals/${id}`, { decision: "once" }));
    assert.deepEqual([status, (await s.get(`/v1/runs/${run_id}?wait=true`)).body.result], [200, "done"]);
  }
  assert.deepEqual(s.notices.filter(({ level }) => level === "warning"), []);
});

Deno.test("a run that is stopped while it waits for the lock has begun no effect, and makes it on resume", async () => {
  const effects = [];
  const before = gatedTool("before");
  await using t = await testRuntime({
    tools: [before.tool, simpleTool("act", () => effects.push("acted"), ["write"])],
  });

  const stop = new AbortController();
  const running = t.js("await tools.before(); await tools.act()", { signal: stop.signal });
  await before.called;

  const { run_id, status } = await afterLock(t.home, async () => {
    before.open();
    await sleep(LOCKED_MS / 2);
    stop.abort();
    return await running;
  });
  assert.deepEqual([status, effects], ["interrupted", []]);
  assert.deepEqual([(await t.runtime.runs.resume(run_id)).status, effects], ["success", ["acted"]]);
});

Deno.test("a new run that waits for the lock can be given up at once", async () => {
  await using t = await testRuntime();
  await using _lock = await lockStore(t.home);

  const began = performance.now();
  assert.equal((await t.js("1", { signal: AbortSignal.timeout(100) })).status, "interrupted");
  assert.ok(performance.now() - began < 5000);
  assert.deepEqual(t.runtime.runs.list().runs, []);
});

Deno.test("a dead host's run reads as interrupted under a lock, and can be resumed once that is released", async () => {
  const job = "console.log('begun'); while (!await tools.read_file({ path: 'go' }).catch(() => null)); 'done'";
  await using cli = await testCli({ files: { "job.js": job } });

  const running = cli.start(["run", "job.js"]);
  await running.sees("begun");
  running.kill("SIGKILL");
  await running.finish();

  await using lock = await lockStore(cli.home);
  const listed = async (status) => JSON.parse((await cli.run(["runs", "list", "--json", "--status", status])).stdout);
  const [{ run_id, status }] = await listed("interrupted");
  assert.deepEqual([status, await listed("running")], ["interrupted", []]);
  assert.equal(JSON.parse((await cli.run(["runs", "show", run_id, "--json"])).stdout).resumable, true);

  await Deno.writeTextFile(join(cli.workspace, "go"), "now");
  const resuming = cli.run(["runs", "resume", run_id]);
  await sleep(2 * LOCKED_MS);
  await lock.release();
  assert.equal((await resuming).stdout, '"done"\n');
});
