import assert from "node:assert/strict";
import { gate } from "../../support/agent.ts";
import { asking, resultsIn, script, testBot, toolCallingModel } from "../../support/bot.ts";
import { failure } from "../../support/model_server.ts";
import { eventually } from "../../support/processes.ts";
import { apiClient } from "../../support/server.ts";
import { telegramError } from "../../support/telegram.ts";
import { buttonsIn } from "../../support/telegram_users.ts";

const TOKEN = "token-that-may-not-approve";
const CONFIG = {
  toolsets: { "hermes-telegram": ["file", "code_execution", "messaging"] },
  approval: { require_confirmation: ["^write_file"] },
  server: { tokens: { guest: { token: TOKEN, toolsets: ["file"] } } },
};

const write = (path) => ["write_file", { path, content: "x" }];
const writeInScript = (...paths) =>
  script(paths.map((path) => `await tools.write_file({ path: "${path}", content: "x" })`).join("\n"));

Deno.test("a chat, when things go wrong", async (t) => {
  const model = (request) =>
    request.messages.at(-1).content === "Fail." ? failure(400, "No model") : toolCallingModel(request);
  await using bot = await testBot(CONFIG, { model });
  const { telegram } = bot;

  // Each step has its own account, as Telegram's pace is kept for each chat.
  let accounts = 0;
  const pair = (approves = false) => {
    bot.runtime.pairings.redeem(bot.runtime.pairings.newCode({ approves }), `telegram:${++accounts}`, `U${accounts}`);
    return Object.assign(telegram.user(accounts), { account: `telegram:${accounts}` });
  };
  const [operator, second] = [pair(true), pair(true)];
  const buttonsFor = async (path, user = operator) => buttonsIn(await user.sees(new RegExp(`path: ${path}\\n`)));
  const isClosed = (path) => operator.sees(new RegExp(`path: ${path}\\n[^]*no longer open`));

  await t.step("a script asks twice, and each approver's first answer counts", async () => {
    const user = pair();
    user.write(asking(writeInScript("first", "second")));

    const [[approve], [, deny]] = [await buttonsFor("first"), await buttonsFor("first", second)];
    assert.deepEqual(await Promise.all([operator.press(approve), second.press(deny)]), [
      "✅ Approved by U1.",
      "That is no longer open.",
    ]);
    await second.press((await buttonsFor("second", second))[1]);

    assert.equal(resultsIn(await user.sees(/^Results/))[0].error_code, "denied");
    assert.deepEqual([await bot.read("first"), await bot.read("second")], ["x", undefined]);
  });

  await t.step("the run of a token that may not approve is approved here, and keeps that token's tools", async () => {
    const api = apiClient(bot.server.url, TOKEN);
    const { run_id } = await api.js('await tools.write_file({ path: "guest", content: "x" }); await tools.todo({})');
    await operator.press((await buttonsFor("guest"))[0]);

    assert.equal((await api.settled(run_id)).error_code, "not_enabled");
    assert.equal(await Deno.readTextFile(`${bot.home}/workspaces/token-guest/guest`), "x");
  });

  await t.step("a model's failure is told, and the chat goes on", async () => {
    const user = pair();
    user.write("Fail.");
    user.write(asking(["send_message", { message: "With no target" }]));

    await user.sees(/^Results/);
    assert.match(user.received()[0].text, /^That did not finish\..*No model/);
    assert.equal(user.received()[1].text, "With no target");
  });

  await t.step("an answer outlasts a failure, and its parts that arrived are not sent again", async () => {
    const user = pair();
    let posts = 0;
    const lost = () => new Response("{", { headers: { "content-encoding": "gzip" } });
    telegram.override = ({ path }) => path.endsWith("sendMessage") && ++posts === 2 ? lost() : undefined;

    user.write("a".repeat(4090));
    await user.sees(/turns$/);
    assert.equal(user.received().map(({ text }) => text).join(""), `Heard ${"a".repeat(4090)} in 0 turns`);
  });

  await t.step("an answer to someone who has blocked the bot is given up", async () => {
    telegram.override = ({ path }) => path.endsWith("sendMessage") ? telegramError(403, "Blocked") : undefined;
    pair().write("Hello");

    await eventually(() => bot.warnings.some((warning) => /got no answer.*Blocked/.test(warning)), "it is given up");
    telegram.override = undefined;
  });

  await t.step("a revoked account's script is stopped while Telegram hangs", async () => {
    const [user, reached, release] = [pair(), gate(), gate()];
    telegram.override = ({ path }) => path.endsWith("sendMessage") ? (reached.open(), release) : undefined;
    user.write(asking(writeInScript("hung")));

    await reached;
    bot.runtime.pairings.revoke(user.account);
    await eventually(() => bot.runtime.runs.list().runs[0].status === "interrupted", "the run is cancelled");
    telegram.override = undefined;
    release.open();
  });

  await t.step("what waited is closed if its account was revoked, or its rule dropped, between servers", async () => {
    const [calling, scripting, kept] = [pair(), pair(), pair()];
    calling.write(asking(write("called")));
    scripting.write(asking(writeInScript("scripted")));
    kept.write(asking(write("freed")));
    for (const path of ["called", "scripted", "freed"]) await buttonsFor(path);

    await bot.server.close();
    for (const { account } of [calling, scripting]) bot.runtime.pairings.revoke(account);
    await bot.runtime.close();
    await bot.start({ approval: {} });

    for (const path of ["called", "scripted", "freed"]) await isClosed(path);
    await kept.sees(/^Results/);
    assert.deepEqual(await Promise.all(["called", "scripted", "freed"].map(bot.read)), [undefined, undefined, "x"]);
  });

  await t.step("another reader of the bot is named once, and reading goes on after it and after rubbish", async () => {
    const user = pair();
    const answers = [telegramError(409, "Conflict"), new Response("<html>")];
    telegram.override = ({ path }) => path.endsWith("getUpdates") ? answers.shift() : undefined;
    user.write("One");
    await eventually(() => answers.length === 0, "both have been given");
    user.write("Two");

    await user.sees(/Heard Two/);
    assert.deepEqual(bot.warnings.filter((warning) => /held up/.test(warning)).map((text) => /one reader/.test(text)), [
      true,
    ]);
  });
});
