import assert from "node:assert/strict";
import { defineTool, z } from "../../../mod.ts";
import { gate, testAgent } from "../../support/agent.ts";
import { testCli } from "../../support/cli.ts";
import { cronClient } from "../../support/jobs.ts";
import { failure } from "../../support/model_server.ts";
import { eventually } from "../../support/processes.ts";
import { testRuntime } from "../../support/runtime.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { dotenv } from "../../support/stand_in.ts";
import { query } from "../../support/store.ts";
import { telegramError } from "../../support/telegram.ts";
import { telegramWithUsers } from "../../support/telegram_users.ts";

const tool = (name, run) => defineTool({ name, description: name, effects: [], input: z.object({}), run });

function overHttp({ js }) {
  return cronClient(async (name, args) => {
    const { result, error } = await js("await _call_tool(inputs.name, inputs.args)", { inputs: { name, args } });
    return result ?? Promise.reject(new Error(error));
  });
}

Deno.test("jobs under a server", async (test) => {
  const REMINDER = { action: "create", schedule: "0.01s", code: "'Time for tea'", language: "javascript" };

  function reply({ prompt, turn }) {
    if (prompt === "Fail.") return failure(400, "No such model");
    if (prompt === "Remind me.") return turn === 0 ? { calls: [["cronjob", REMINDER]] } : "Will do.";
    return turn === 0 ? { calls: [["terminal", { cmd: "basename $PWD" }], ["cronjob", { action: "list" }]] } : "Done.";
  }

  const asked = [];
  await using telegram = telegramWithUsers();
  await using t = await testAgent(reply, {
    toolsets: ["cronjob", "file", "terminal", "skills"],
    tools: [tool("send_message", () => null)],
    files: { "sub/a.txt": "" },
    homeFiles: {
      ...dotenv({ ...telegram.env, SOME_API_KEY: "sk-very-secret-value" }),
      "skills/terse/SKILL.md": "---\nname: terse\ndescription: Few words.\n---\nUse few words.\n",
    },
    config: {
      cron: { min_interval: 0.1 },
      approval: { require_confirmation: ["^touch"] },
      toolsets: { "hermes-telegram": ["cronjob"] },
      server: { tokens: { other: { token: "token-of-another-owner", toolsets: ["cronjob"] } } },
    },
    approve: ({ tool }) => (asked.push(tool), "deny"),
  });
  const server = await t.runtime.serve({ port: 0 });
  const { act, create, until, fireOnce, list } = cronClient(t.call);

  await test.step("a job fires as often as repeat says, and can be given more", async () => {
    const job_id = await create({ schedule: "every 0.1s", repeat: 2, code: "'tick'" });
    const job = await until(job_id, ({ state }) => state === "completed");

    assert.deepEqual([job.repeat, job.next_run_at, job.last_status], ["2/2", null, "ok"]);
    assert.deepEqual(t.runtime.runs.list().runs.map(({ title }) => title), ["'tick'", "'tick'"]);
    await assert.rejects(act("resume", { job_id }), /no firings left/);

    const revived = await act("update", { job_id, repeat: 3 });
    assert.deepEqual([revived.job.state, revived.job.repeat, revived.message], ["scheduled", "2/3", undefined]);
    await act("remove", { job_id });
  });

  await test.step("a prompt gets its skill, its context and its script's output, and is in the journal", async () => {
    const earlier = await fireOnce({ name: "Prices", code: "'Tea is 3.'" });
    const job = await fireOnce({
      name: "Report",
      prompt: "Sum up.",
      code: "console.log('Milk is 2.')",
      skills: ["terse"],
      context_from: [earlier.job_id],
      model: { model: "large" },
      workdir: "sub",
    });

    const [{ prompt, body }] = t.requests;
    assert.match(prompt, /Use few words.*"Prices":\nTea is 3.*script:\nMilk is 2.*\n\nSum up\.$/s);
    assert.deepEqual([body.model, job.last_output], ["large", "Done."]);

    const { title, language, status } = t.runtime.runs.list().runs[0];
    assert.deepEqual([title, language, status], ["Report", "prompt", "success"]);

    const { output, resumable, calls: [, , shell, refused] } = t.runtime.runs.get(job.last_run_id);
    assert.deepEqual([output, resumable], ["Done.", false]);
    assert.deepEqual([shell.result.stdout, refused.error.code], ["sub\n", "not_enabled"]);
    await assert.rejects(t.runtime.runs.replay(job.last_run_id), /scheduled job's prompt/);
  });

  await test.step("approval is asked for", async () => {
    const job = await fireOnce({ code: "await tools.terminal({ cmd: 'touch a' })" });
    assert.match(job.last_error, /Approval was refused/);
    assert.deepEqual(asked, ["terminal"]);
  });

  await test.step("results and failures are delivered, masked; silence is not", async () => {
    const deliver = "telegram:7";
    const silent = ["'[SILENT] All is well.'", "console.log(' ')", "'x'.repeat(20_000) + '\\n[SILENT]'"];
    for (const code of [...silent, "'Key: sk-very-secret-value'"]) {
      assert.equal((await fireOnce({ code, deliver })).last_delivery_error, null);
    }
    await fireOnce({ name: "Broken", prompt: "Fail.", deliver });

    const [result, failed, ...others] = telegram.user(7).received().map(({ text }) => text);
    assert.deepEqual([result, others], ["Key: [secret SOME_API_KEY]", []]);
    assert.match(failed, /^The scheduled job "Broken" failed:\n.*No such model/);
    await assert.rejects(create({ code: "1", deliver: "pigeon:1" }), /not a platform/);
  });

  await test.step("a delivery is a call in the journal, which no caller can make", async () => {
    await fireOnce({ code: "'On record'", deliver: "telegram:9" });

    const sql = `SELECT kind, data FROM entries WHERE position > 1
      AND run IN (SELECT run FROM entries WHERE kind = 'call' AND data LIKE '%"cron.deliver"%telegram:9%')
      ORDER BY position`;
    const args = { target: "telegram:9", message: "On record" };
    assert.deepEqual(query(t.home, sql), [
      { kind: "call", data: JSON.stringify({ tool: "cron.deliver", args }) },
      { kind: "effect", data: "" },
      { kind: "result", data: '{"success":true}' },
    ]);

    await assert.rejects(t.call("cron.deliver", args), { code: "unknown_tool" });
    const script = { code: "await _call_tool('cron.deliver', inputs)", language: "javascript", inputs: args };
    assert.equal((await t.runtime.execute(script)).error_code, "unknown_tool");
    assert.deepEqual(telegram.user(9).received().map(({ text }) => text), ["On record"]);
  });

  await test.step("an empty deliver takes a job back to where it would go by default", async () => {
    const job_id = await create({ code: "1", deliver: "telegram:7" });

    assert.equal((await act("update", { job_id, deliver: "" })).job.deliver, "local");
  });

  await test.step("a failed delivery is recorded beside the output", async () => {
    telegram.override = ({ path }) => path.endsWith("sendMessage") ? telegramError(400, "chat not found") : undefined;
    const job = await fireOnce({ code: "'News'", deliver: "telegram:7" });
    telegram.override = undefined;

    assert.deepEqual([job.last_status, job.last_output], ["ok", "News"]);
    assert.match(job.last_delivery_error, /chat not found/);
  });

  await test.step("a job that is made in a chat answers there, with no send_message", async () => {
    const user = telegram.user(42);
    t.runtime.pairings.redeem(t.runtime.pairings.newCode(), "telegram:42", "User 42");

    user.write("Remind me.");
    await user.sees(/^Time for tea$/);
  });

  await test.step("another owner has jobs of its own, with its own tools", async () => {
    const other = overHttp(apiClient(server.url, "token-of-another-owner"));
    const [{ job_id }] = await list();

    assert.deepEqual(await other.list(), []);
    await assert.rejects(other.act("remove", { job_id }), /no job with the id/);
    await assert.rejects(other.create({ prompt: "a", context_from: [job_id] }), /no job with the id/);
    assert.match((await other.fireOnce({ code: "await tools.list_files({})" })).last_error, /not enabled/);
  });
});

Deno.test("a firing is stopped at its time limit", async () => {
  await using t = await testRuntime({ files: { "slow.sh": "sleep 60" }, config: { cron: { timeout: 0.5 } } });

  const job = await cronClient(t.call).fireOnce({ script: "slow.sh" });
  assert.match(job.last_error, /time limit of 0.5 s/);
});

Deno.test("a firing can be cancelled, and a server that stops waits for one", async () => {
  const [entered, release] = [gate(), gate()];
  await using t = await testServer({
    toolsets: ["cronjob", "terminal", "file"],
    tools: [tool("hold", () => (entered.open(), release))],
    files: { "slow.sh": "sleep 60" },
  });
  const { act, create, until, find } = cronClient(t.call);

  const cancelled = await create({ script: "slow.sh", name: "Cancelled" });
  await act("run", { job_id: cancelled });

  const run = await eventually(() => t.runtime.runs.list().runs.find(({ title }) => title === "Cancelled"), "it runs");
  await t.runtime.runs.cancel(run.run_id);
  assert.equal((await until(cancelled)).last_status, "interrupted");

  const drained = await create({ code: "await tools.hold({})" });
  await act("run", { job_id: drained });
  await entered;

  const closed = t.server.close();
  release.open("Finished");
  await closed;
  assert.equal((await find(drained)).last_output, "Finished");
});

Deno.test("talaria serve fires what talaria call made, and a firing that SIGKILL cut off is not repeated", async () => {
  await using cli = await testCli();
  const fired = () => Deno.readTextFile(`${cli.workspace}/fired`).catch(() => "");
  const { server } = await cli.serve();

  const code = "await tools.terminal({ cmd: 'echo x >> fired' }); await new Promise((end) => setTimeout(end, 60000))";
  const args = { action: "create", schedule: "0.01s", code, language: "javascript" };
  const { job_id, message } = JSON.parse((await cli.run(["call", "cronjob", JSON.stringify(args)])).stdout);
  assert.equal(message, undefined);

  await eventually(fired, "the job has fired");
  server.kill("SIGKILL");
  await server.ended();

  const restarted = await cli.serve();
  await overHttp(restarted).fireOnce({ code: "1" });

  const { stdout } = await cli.run(["call", "cronjob", '{"action": "list"}']);
  const [job] = JSON.parse(stdout).jobs;
  assert.deepEqual([job.job_id, job.state, job.last_status], [job_id, "completed", "interrupted"]);
  assert.equal((await restarted.get(`/v1/runs/${job.last_run_id}`)).status, 404);
  assert.match((await cli.run(["runs", "list", "--status", "interrupted"])).stdout, new RegExp(job.last_run_id));
  assert.equal(await fired(), "x\n");
});
