import assert from "node:assert/strict";
import { createRuntime } from "../../../mod.ts";
import { cronClient } from "../../support/jobs.ts";
import { SHARED_CACHE, testRuntime } from "../../support/runtime.ts";

Deno.test("cronjob, with no server", async (test) => {
  await using t = await testRuntime({
    toolsets: ["cronjob", "file", "terminal", "skills"],
    files: { "sub/a.txt": "", "it's *.sh": "basename $PWD", "fails.sh": "echo no >&2; exit 3", "n.ts": "1 as number" },
    homeFiles: { ".env": "SOME_API_KEY=sk-very-secret-value\n" },
    config: { cron: { timezone: "Asia/Tokyo" } },
  });
  const { act, create, find, list, fireOnce } = cronClient(t.call);

  async function withToolsets(toolsets, work, workspace = t.workspace) {
    const config = { sandbox: { cache_dir: SHARED_CACHE } };
    await using other = await createRuntime({ home: t.home, workspace, toolsets, config });
    await work(cronClient(other.callTool));
  }

  await test.step("a job is created, changed, paused, resumed and removed", async () => {
    const made = await act("create", { schedule: "2099-01-01T09:00", prompt: "Say\nhello." });
    const { job_id, job } = made;

    assert.match(job_id, /^[0-9a-f]{12}$/);
    assert.deepEqual(made, {
      success: true,
      job_id,
      name: "Say hello.",
      schedule: "2099-01-01T09:00",
      repeat: "once",
      deliver: "local",
      next_run_at: "2099-01-01T00:00:00.000Z",
      job,
      message: "No server is running, and jobs fire only under one. Start `talaria serve`.",
    });
    assert.deepEqual(await act("list"), { success: true, count: 1, jobs: [job] });

    assert.equal((await act("update", { job_id, timezone: "UTC" })).job.next_run_at, "2099-01-01T09:00:00.000Z");
    const paused = (await act("pause", { job_id, reason: "Away" })).job;
    assert.deepEqual([paused.state, paused.enabled, paused.paused_reason], ["paused", false, "Away"]);

    const updated = (await act("update", { job_id, schedule: "0 0 1 1 *", repeat: 3, name: "Yearly" })).job;
    assert.deepEqual([updated.state, updated.repeat, updated.prompt_preview], ["paused", "3 times", "Say\nhello."]);
    assert.match((await act("resume", { job_id })).job.next_run_at, /-01-01T00:00:00.000Z$/);

    assert.equal((await act("update", { job_id, repeat: "forever" })).job.repeat, "forever");

    const { removed_job } = await act("remove", { job_id });
    assert.deepEqual(removed_job, { id: job_id, job_id, name: "Yearly", schedule: "0 0 1 1 *" });
    await assert.rejects(act("run", { job_id }), { code: "not_found" });
  });

  await test.step("what could not work is refused at once", async () => {
    await Deno.symlink(t.home, `${t.workspace}/out`);
    const refusals = [
      [{}, "invalid_arguments", /needs something to do/],
      [{ prompt: "a", schedule: "" }, "invalid_arguments", /create needs one/],
      [{ prompt: "a", timezone: "Mars/Olympus" }, "invalid_arguments", /Not a time zone/],
      [{ prompt: "a", schedule: "30m", repeat: 2 }, "invalid_arguments", /fires once/],
      [{ prompt: "a", no_agent: true }, "invalid_arguments", /needs a script/],
      [{ prompt: "a", model: { model: "m", base_url: "http://127.0.0.1:1" } }, "invalid_arguments", /model/],
      [{ prompt: "a", deliver: "telegram:1" }, "not_enabled", /needs send_message/],
      [{ prompt: "a", enabled_toolsets: ["memory"] }, "not_enabled", /does not have memory/],
      [{ prompt: "a", enabled_toolsets: ["fiel"] }, "invalid_arguments", /nearest names are: file/],
      [{ prompt: "a", context_from: ["0"] }, "not_found", /no job/],
      [{ prompt: "a", skills: ["none"] }, "not_found", /^skills: /],
      [{ prompt: "a", workdir: ".." }, "invalid_arguments", /outside the workspace/],
      [{ prompt: "a", workdir: "out" }, "invalid_arguments", /leads outside the workspace/],
      [{ prompt: "a", workdir: "none" }, "not_found", /no folder none/],
      [{ prompt: "a".repeat(300_000) }, "limit_exceeded", /256 KiB/],
      [{ code: "1", script: "n.ts" }, "invalid_arguments", /one script/],
      [{ code: "1", workdir: "sub" }, "invalid_arguments", /for a prompt or a shell script/],
      [{ code: "1", model: "m" }, "invalid_arguments", /only a script/],
      [{ script: "none.py" }, "not_found", /^script: /],
      [{ script: "../a.py" }, "invalid_arguments", /outside the workspace/],
      [{ script: "out/a.py" }, "denied", /^script: /],
      [{ script: "sub/a.txt" }, "invalid_arguments", /must end in/],
      [{ script: "fails.sh", enabled_toolsets: ["file"] }, "not_enabled", /terminal toolset/],
    ];
    for (const [args, code, message] of refusals) await assert.rejects(create(args), { code, message });

    assert.deepEqual(await list(), []);
  });

  await test.step("run fires a script here, and leaves its schedule alone", async () => {
    const job_id = await create({ schedule: "1d", code: "console.log(inputs.n + 1n)", inputs: { n: 2n ** 70n } });
    const { next_run_at } = await find(job_id);
    const { job } = await act("run", { job_id });

    assert.deepEqual([job.last_output, job.next_run_at], ["1180591620717411303425n", next_run_at]);
    assert.equal(t.runtime.runs.get(job.last_run_id).status, "success");
  });

  await test.step("script is a file or source", async () => {
    assert.equal((await fireOnce({ script: "n.ts", no_agent: true, prompt: "Unused" })).last_output, "1");
    assert.equal((await fireOnce({ script: "[6 * 7]", language: "js" })).last_output, "[42]");
    assert.equal((await fireOnce({ script: "it's *.sh", workdir: "sub" })).last_output, "sub");
    assert.match((await fireOnce({ script: "fails.sh" })).last_error, /exited with 3.\nno$/);
  });

  await test.step("a firing that cannot begin is in the journal too", async () => {
    const job_id = await create({ script: "n.ts" });
    await Deno.remove(`${t.workspace}/n.ts`);
    const { job } = await act("run", { job_id });

    assert.equal(job.last_status, "error");
    assert.equal(t.runtime.runs.get(job.last_run_id).error_code, "not_found");
  });

  await test.step("secrets are masked", async () => {
    const job = await fireOnce({ code: "'sk-very-secret-value'" });
    assert.equal(job.last_output, "[secret SOME_API_KEY]");
    assert(!JSON.stringify(job).includes("very-secret"));
  });

  await test.step("a job has no cronjob, and no tool that was left out", async () => {
    assert.match((await fireOnce({ code: "await tools.cronjob({ action: 'list' })" })).last_error, /not enabled/);

    const narrowed = await fireOnce({ code: "await tools.terminal({ cmd: 'true' })", enabled_toolsets: ["file"] });
    assert.match(narrowed.last_error, /terminal is not enabled/);
  });

  await test.step("an update lends no tools, in either direction", async () => {
    const code = "await tools.list_files({})";
    const ids = [await create({ code: "1" })];

    await withToolsets(["cronjob"], async (narrow) => {
      await narrow.act("update", { job_id: ids[0], code });
      ids.push(await narrow.create({ code: "1" }));
    });
    await act("update", { job_id: ids[1], code });

    for (const job_id of ids) assert.match((await act("run", { job_id })).job.last_error, /list_files is not enabled/);
  });

  await test.step("a job of another workspace is neither rewritten nor fired here", async () => {
    const job_id = await create({ code: "1" });

    await withToolsets(["cronjob"], async (elsewhere) => {
      await assert.rejects(elsewhere.act("update", { job_id, code: "2" }), { code: "denied" });
      assert.match((await elsewhere.act("run", { job_id })).message, /waits for a server/);
    }, `${t.workspace}/sub`);
  });

  await test.step("under safe, jobs can only be listed", async () => {
    await withToolsets(["cronjob", "safe"], async (safe) => {
      assert.deepEqual(await safe.list(), await list());
      await assert.rejects(safe.create({ code: "1" }), { code: "denied" });
    });
  });
});

Deno.test("Hermes' settings for jobs are read", async () => {
  const homeFiles = { "config.yaml": "timezone: Asia/Tokyo\ncron:\n  timezone: ''\n  max_parallel_jobs: 0\n" };
  await using t = await testRuntime({ toolsets: ["cronjob"], homeFiles });

  const { next_run_at } = await t.call("cronjob", { action: "create", cron: "2099-01-01T09:00", task: "Wake me." });
  assert.deepEqual([next_run_at, t.notices], ["2099-01-01T00:00:00.000Z", []]);
});

Deno.test("an owner has only so many jobs", async () => {
  await using t = await testRuntime({ toolsets: ["cronjob"], config: { cron: { max_jobs: 1 } } });
  const { create } = cronClient(t.call);

  await create({ prompt: "a" });
  await assert.rejects(create({ prompt: "b" }), { code: "limit_exceeded" });
});

Deno.test("the cron list limits every job", async () => {
  await using t = await testRuntime({ config: { platform_toolsets: { cron: ["file"] } } });
  const { fireOnce } = cronClient(t.call);

  const { last_error } = await fireOnce({ code: "await tools.list_files({}); await tools.terminal({ cmd: 'true' })" });
  assert.match(last_error, /terminal is not enabled/);
});
