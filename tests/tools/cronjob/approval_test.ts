import assert from "node:assert/strict";
import { asking, resultsIn, testBot } from "../../support/bot.ts";
import { cronClient } from "../../support/jobs.ts";
import { buttonsIn } from "../../support/telegram_users.ts";

const writing = (path) => `await tools.write_file({ path: "${path}", content: "x" }); "Written"`;

Deno.test("jobs under the operator's rules", async (t) => {
  await using bot = await testBot({
    toolsets: { "hermes-telegram": ["cronjob", "file"] },
    approval: {
      always_deny: ['^send_message .*("telegram:13"|Salary)'],
      require_confirmation: ["^(write|read)_file", '^send_message .*"telegram:8"'],
    },
  }, { toolsets: ["cronjob", "file", "messaging"], files: { "job.js": writing("revoked") } });

  const operator = await bot.pair(1);
  const { act, create, until, fireOnce } = cronClient(bot.runtime.callTool);
  const request = async (pattern) => buttonsIn(await operator.sees(pattern));
  const begin = async (args) => (await act("run", { job_id: await create(args) })).job.job_id;

  await t.step("each job asks under its own name, and none waits for another's answer", async () => {
    const [a, b] = [await begin({ name: "A", code: writing("a") }), await begin({ name: "B", code: writing("b") })];
    const [[, deny], [approve]] = [await request(/job "A" of local/), await request(/job "B" of local/)];
    await Promise.all([operator.press(approve), operator.press(deny)]);

    assert.deepEqual([(await until(a)).last_status, (await until(b)).last_output], ["error", "Written"]);
  });

  await t.step("a delivery that a rule denies is refused, at once if its target tells", async () => {
    await assert.rejects(create({ code: "1", deliver: "Telegram: 13" }), { code: "denied", message: /^deliver: / });

    const job = await fireOnce({ code: "'Salary: 1'", deliver: "telegram:7" });
    assert.match(job.last_delivery_error, /always_deny/);
    assert.deepEqual(bot.telegram.user(7).received(), []);
  });

  await t.step("a delivery that a rule asks about waits for a button", async () => {
    await begin({ code: "'News'", deliver: "telegram:8" });
    const [approve] = await request(/^send_message needs approval[^]*message: News/);
    assert.deepEqual(bot.telegram.user(8).received(), []);

    await operator.press(approve);
    await bot.telegram.user(8).sees(/^News$/);
  });

  await t.step("a chat can make a job of a file that needs approval, and revoking it ends the firing", async () => {
    const member = await bot.pair(2, { approves: false });
    member.write(asking(["cronjob", { action: "create", schedule: "0.01s", script: "job.js" }]));
    assert.equal(resultsIn(await member.sees(/^Results/))[0].error, undefined);

    await request(/^read_file needs approval, for the scheduled job "job.js" of telegram:2/);
    bot.runtime.pairings.revoke("telegram:2");
    await operator.sees(/path: job.js\n\nThat is no longer open/);
  });
});
