import assert from "node:assert/strict";
import { MIB } from "../../../runtime/lib/limits.ts";
import { testCli } from "../../support/cli.ts";
import { testRuntime } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { bytesOnDisk, holdStore, journalBytes, query } from "../../support/store.ts";
import { hangingTool, simpleTool } from "../../support/tools.ts";

const remove = (api, id) => api.request(`/v1/runs/${id}`, { method: "DELETE" });

Deno.test("runs.delete removes one run, and both files have shrunk when it resolves", async () => {
  await using t = await testRuntime({ tools: [simpleTool("fill", () => "x".repeat(MIB))] });
  await using _other = await holdStore(t.home);
  const large = await t.js("for (let n = 0; n < 20; n++) await tools.fill(); 0");
  const small = await t.js("await tools.fill(); 7");
  assert.ok(bytesOnDisk(t.home) > 20 * MIB);

  const began = performance.now();
  await t.runtime.runs.delete(large.run_id);

  assert.ok(performance.now() - began < 10_000, "it freed one page in each step");
  assert.ok(bytesOnDisk(t.home) < 1.5 * MIB, `${bytesOnDisk(t.home)} bytes`);
  assert.equal(Math.floor(journalBytes(t.home) / MIB), 1);
  assert.deepEqual(query(t.home, "PRAGMA integrity_check"), [{ integrity_check: "ok" }]);
  assert.equal((await t.runtime.runs.replay(small.run_id)).result, 7);
  assert.throws(() => t.runtime.runs.get(large.run_id), { code: "not_found" });
  await assert.rejects(t.runtime.runs.delete(large.run_id), { code: "not_found" });
});

Deno.test("DELETE takes only the token's own runs, and only those that have ended", async () => {
  const hanging = hangingTool();
  const token = "the-token-of-another-client";
  await using s = await testServer({
    config: {
      approval: { require_confirmation: ["echo"] },
      server: { tokens: { other: { token, preset: "hermes-cli" } } },
    },
    tools: [hanging.tool],
  });

  const ask = "await tools.terminal({ cmd: 'echo' })";
  const refused = [
    [await s.js("await tools.hang()", { wait: false }), /^The run is still running\. Cancel it, or wait/],
    [await s.js(ask), /^The run awaits approval\. Cancel it, or answer it/],
    [await s.js(ask, { session: "kept" }), /^The run awaits approval\. Cancel it, or answer it/],
  ];
  await hanging.called;

  for (const [{ run_id }, message] of refused) {
    const { status, body } = await remove(s, run_id);
    assert.equal(status, 409);
    assert.match(body.error.message, message);

    assert.equal((await remove(apiClient(s.url, token), run_id)).status, 404);
    await s.post(`/v1/runs/${run_id}/cancel`);
    assert.equal((await remove(apiClient(s.url, token), run_id)).status, 404);
    assert.deepEqual((await remove(s, run_id)).body, { run_id, deleted: true });
    assert.equal((await remove(s, run_id)).status, 404);
  }

  const { run_id } = await s.js("1");
  query(s.home, "UPDATE runs SET needs_rollback = 1");
  assert.match((await remove(s, run_id)).body.error.message, /yet to be rolled back/);
  assert.equal((await s.get(`/v1/runs/${run_id}`)).status, 200);
});

Deno.test("runs delete refuses a run of another process until runs cancel has ended it, or its host has died", async () => {
  const job = "console.log('begun'); await new Promise((wake) => setTimeout(wake, 1e5))";
  await using cli = await testCli({ files: { "job.js": job } });
  const start = async () => {
    const running = cli.start(["run", "job.js"]);
    await running.sees("begun");
    return [running, query(cli.home, "SELECT id FROM runs")[0].id];
  };

  const [cancelled, id] = await start();
  assert.deepEqual(await cli.run(["runs", "delete", id]), {
    code: 1,
    stdout: "",
    stderr: "error: The run is still running. Cancel it, or wait for it to end, and then delete it.\n",
  });
  assert.equal(JSON.parse((await cli.run(["runs", "cancel", id, "--json"])).stdout).status, "interrupted");
  assert.equal((await cancelled.finish()).code, 130);
  assert.deepEqual(await cli.run(["runs", "delete", id.slice(0, 8)]), {
    code: 0,
    stdout: "",
    stderr: `The run ${id} is deleted.\n`,
  });

  const [killed, run_id] = await start();
  killed.kill("SIGKILL");
  await killed.finish();
  assert.deepEqual(JSON.parse((await cli.run(["runs", "delete", run_id, "--json"])).stdout), { run_id, deleted: true });
  assert.deepEqual([query(cli.home, "SELECT * FROM entries"), journalBytes(cli.home)], [[], 0]);
});
