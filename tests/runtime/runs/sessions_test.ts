import assert from "node:assert/strict";
import { createRuntime } from "../../../mod.ts";
import { eventually } from "../../support/processes.ts";
import { SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { echo, hangingTool, slow } from "../../support/tools.ts";

const a = { session: "a" };

Deno.test("runs of one session share variables, in order, and nobody else sees them", async () => {
  await using t = await testRuntime({ tools: [slow], config: { sandbox: { pool_size: 1 } } });

  const scripts = [
    "import json\nseen = []",
    ...[30, 1, 10].map((ms) => `seen.append(tools.slow(ms=${ms}, n=${ms})["n"])`),
    "1 / 0",
    "json.dumps(seen)",
  ];
  const runs = await Promise.all(scripts.map((code) => t.python(code, a)));
  assert.deepEqual(runs.map(({ status, stderr }) => status + stderr), [
    "success",
    "success",
    "success",
    "success",
    "error",
    "success",
  ]);
  assert.equal(runs.at(-1).result, "[30, 1, 10]");

  assert.deepEqual((await t.python("x = 1", a)).result, null);
  for (const options of [{}, { session: "b" }, { ...a, reset: true }]) {
    const { result, stderr } = await t.python("'seen' in globals()", options);
    assert.deepEqual([result, stderr], [false, ""]);
  }
});

Deno.test("a session keeps its open files, its executor, and the source of its functions", async () => {
  await using t = await testRuntime({ tools: [echo] });

  await t.python(
    `from concurrent.futures import ThreadPoolExecutor
pool, log = ThreadPoolExecutor(2), open("log", "w")
def half(n):
    return pool.submit(tools.echo, n=n).result()["n"] / 0
log.write(str(pool.submit(len, "ab").result()))`,
    a,
  );
  assert.equal((await t.call("read_file", { path: "log" })).content, "2");

  const { error } = await t.python('log.write("!")\nhalf(1)', a);
  assert.match(error, /"<script 2>", line 2.*half\(1\).*"<script>", line 4, in half\n +return pool/s);
  assert.equal((await t.call("read_file", { path: "log" })).content, "2!");
});

Deno.test("the run after a session was lost is told why, once", async () => {
  const code_execution = { max_session_kernels: 2, kernel_idle_timeout: 600 };
  await using t = await testRuntime({ config: { code_execution } });
  const noticeIn = async (runtime, session) =>
    (await runtime.execute({ code: "1", language: "javascript", session })).stderr;

  await t.js("for (;;);", { ...a, timeout: 0.2 });
  assert.match(
    await noticeIn(t.runtime, "a"),
    /^\[The variables of session "a" were lost, because its last run was stopped/,
  );
  assert.deepEqual([await noticeIn(t.runtime, "b"), await noticeIn(t.runtime, "a"), await noticeIn(t.runtime, "c")], [
    "",
    "",
    "",
  ]);
  assert.match(await noticeIn(t.runtime, "b"), /max_session_kernels/);

  const config = { code_execution: { kernel_idle_timeout: 0.01 }, sandbox: { cache_dir: SHARED_CACHE } };
  await using later = await createRuntime({ home: t.home, workspace: t.workspace, config });
  assert.match(await noticeIn(later, "b"), /another Talaria process/);
  await eventually(async () => /idle for 0.01 s/.test(await noticeIn(later, "b")), "the session has been idle");
});

Deno.test("a session's variables count against its memory limit, and a busy session is never evicted", async () => {
  const hanging = hangingTool();
  const config = { sandbox: { memory_mb: 64 }, code_execution: { max_session_kernels: 1 } };
  await using t = await testRuntime({ tools: [hanging.tool], config });

  assert.equal((await t.python("first = b'x' * (40 << 20)", a)).status, "success");
  assert.equal((await t.python("second = b'x' * (40 << 20)", a)).error_code, "limit_exceeded");

  const busy = t.js("await tools.hang()", a);
  await hanging.called;
  assert.match((await t.js("1", { session: "b" })).error, /sessions are busy/);
  await t.runtime.close();
  assert.equal((await busy).status, "interrupted");
});

Deno.test("over HTTP a session's run keeps its sandbox while it awaits approval, and cannot be resumed", async () => {
  const server = { tokens: { other: { token: "other-token", preset: "hermes-cli" } } };
  await using s = await testServer({
    tools: [echo],
    config: { server, approval: { require_confirmation: ["^echo "] } },
  });
  await s.python("n = 41", a);
  assert.equal((await apiClient(s.url, "other-token").python("'n' in globals()", a)).result, false);

  const waiting = await s.python('tools.echo(n=n + 1)["n"]', a);
  assert.deepEqual([waiting.status, (await s.settled(waiting.run_id)).resumable], ["awaiting_approval", false]);
  await s.post(`/v1/approvals/${(await s.approvals())[0].id}`, { decision: "once" });
  assert.equal((await s.settled(waiting.run_id)).result, 42);

  const { run_id } = await s.python("tools.echo()", a);
  assert.deepEqual([(await s.post(`/v1/runs/${run_id}/cancel`)).body.status, await s.approvals()], ["interrupted", []]);
  assert.deepEqual([(await s.settled(run_id)).resumable, (await s.post(`/v1/runs/${run_id}/resume`)).status], [
    false,
    409,
  ]);
});
