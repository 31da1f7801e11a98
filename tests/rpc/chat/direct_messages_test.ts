import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { gate, testAgentCli } from "../../support/agent.ts";
import { asking, resultsIn, script, testBot, toolCallingModel } from "../../support/bot.ts";
import { cronClient } from "../../support/jobs.ts";
import { eventually } from "../../support/processes.ts";
import { apiClient } from "../../support/server.ts";
import { dotenv } from "../../support/stand_in.ts";
import { buttonsIn, telegramWithUsers } from "../../support/telegram_users.ts";

const ASK_FOR_ALL = { require_confirmation: [".*"] };
const PRESET = ["web", "search", "file", "skills", "memory", "todo", "send_message"];

Deno.test("a message leads to a script, whose call is approved by a button after the server was killed", async () => {
  const code = 'open("log", "a").write("once")\ntools.terminal(cmd="rm -r old")\nprint("tidied")';
  await using telegram = telegramWithUsers();
  await using cli = await testAgentCli(toolCallingModel, {
    files: { "old/file": "" },
    config: "toolsets:\n  hermes-telegram: [hermes-telegram, code_execution]\n",
  });
  await Deno.writeTextFile(join(cli.home, ".env"), dotenv(telegram.env)[".env"]);
  const [operator, stranger] = [telegram.user(1, "Op"), telegram.user(2)];

  const first = await cli.serve();
  operator.write(`/pair ${(await cli.run(["pairing", "new"])).stdout.trim()}`);
  await operator.sees(/You are paired/);
  operator.write(asking(["execute_code", { code }]));
  const request = await operator.sees(/terminal needs approval, for Op \(telegram:1\)\.\n.*\n\ncmd: rm -r old/);
  const [approve, deny] = buttonsIn(request);
  assert.deepEqual([approve.text, deny.text], ["✅ Approve", "❌ Deny"]);

  assert.equal(await stranger.press(approve), "This account is not paired.");

  // A request that was sent and not yet recorded would rightly be sent again.
  using store = new DatabaseSync(join(cli.home, "store.db"), { readOnly: true, timeout: 30_000 });
  await eventually(() => store.prepare("SELECT 1 FROM notices").get(), "the request is recorded as sent");
  first.server.kill("SIGKILL");
  await first.server.ended();
  assert.ok(Deno.statSync(join(cli.workspace, "old")).isDirectory);

  await cli.serve();
  assert.equal(await operator.press(approve), "✅ Approved by Op.");
  const [run] = resultsIn(await operator.sees(/^Results/));

  assert.deepEqual([run.status, run.output], ["success", "tidied\n"]);
  assert.deepEqual(Array.from(Deno.readDirSync(cli.workspace), ({ name }) => name), ["log"]);
  assert.equal(Deno.readTextFileSync(join(cli.workspace, "log")), "once");
  assert.equal(cli.requests.length, 2);

  assert.deepEqual(buttonsIn(await operator.sees(/rm -r old\n\n✅ Approved by Op\.$/)), []);
  assert.equal(await operator.press(deny), "That is no longer open.");
  assert.equal(operator.received().length, 3);
  assert.match((await cli.run(["pairing", "list"])).stdout, /telegram:1 +Op +yes/);
});

Deno.test("an unpaired account can do nothing, and a code works once", async () => {
  await using bot = await testBot();
  const stranger = bot.telegram.user(2);
  const code = bot.runtime.pairings.newCode();

  for (const text of ["hello", "/new", "/pair AAAA-AAAA-AAAA", asking(["write_file", { path: "a", content: "" }])]) {
    stranger.write(text);
  }
  stranger.write(`/pair ${code}`, { id: -5, type: "group" });

  const operator = bot.telegram.user(1);
  operator.write(code.toLowerCase());
  stranger.write(`/pair ${code}`);
  operator.write("in a group", { id: -5, type: "group" });
  operator.write("hello");
  await Promise.all([operator.sees(/^Heard hello in 0 turns$/), stranger.sees(/^This bot is private/)]);
  await stranger.sees(/^That code is wrong/);

  assert.deepEqual(bot.runtime.pairings.list().map(({ account }) => account), ["telegram:1"]);
  assert.deepEqual(stranger.received().map(({ text }) => text.split(/[,.]/)[0]).sort(), [
    "That code is wrong",
    "This bot is private",
  ]);
  assert.equal(bot.models.requests.length, 1);

  bot.runtime.pairings.revoke("telegram:1");
  operator.write("still there?");
  await operator.sees(/This bot is private/);
  assert.equal(bot.models.requests.length, 1);
});

Deno.test("under the specification's safe set-up every call asks, and a waiting one outlives its server", async () => {
  await using bot = await testBot({ toolsets: { "hermes-telegram": PRESET }, approval: ASK_FOR_ALL });
  const operator = await bot.pair(1);
  const member = await bot.pair(2, { approves: false });
  const write = (path) => ["write_file", { path, content: "a\nb: hunter22" }];

  member.write(asking(write("one"), ["terminal", { cmd: "true" }], write("two"), write("three")));
  const first = await operator.sees(/for User 2 \(telegram:2\)[^]*path: one\ncontent:\n│ a\n│ b: \[secret MY_KEY\]$/);
  assert.deepEqual(buttonsIn(await member.sees(/path: one/)), []);
  assert.equal(await member.press(buttonsIn(first)[0]), "This account may not answer that.");
  await operator.press(buttonsIn(first)[0]);

  const [approveSecond] = buttonsIn(await operator.sees(/path: two/));
  await bot.server.close();
  await bot.runtime.close();
  const pressed = operator.press(approveSecond);
  await bot.start();
  await pressed;
  await operator.press(buttonsIn(await operator.sees(/path: three/))[1]);

  const results = resultsIn(await member.sees(/^Results/));
  assert.deepEqual(results.map(({ error_code }) => error_code), [undefined, "not_enabled", undefined, "denied"]);
  assert.deepEqual(await Promise.all(["two", "three"].map(bot.read)), ["a\nb: hunter22", undefined]);
  assert.equal(operator.received().filter(({ text }) => text.includes("path: two")).length, 1);
});

Deno.test("a server that closes lets each send under way finish, so the next one repeats none", async () => {
  const toolsets = ["cronjob", "file", "messaging"];
  await using bot = await testBot({ approval: { require_confirmation: ["^write_file"] } }, { toolsets });
  const [operator, member, reader] = [await bot.pair(1), await bot.pair(2, { approves: false }), bot.telegram.user(3)];
  const textsOf = (user) => user.received().map(({ text }) => text.split(/[,.]/)[0]);

  const closing = gate();
  bot.telegram.answersAfter = closing;
  operator.write(asking(["write_file", { path: "a", content: "x" }]));
  member.write("hello");
  const jobs = cronClient(bot.runtime.callTool);
  const job = await jobs.create({ schedule: "0.01s", code: "'News'", deliver: "telegram:3" });
  const [request] = await Promise.all([operator.sees(/path: a/), member.sees(/^Heard/), reader.sees(/^News/)]);

  const closed = bot.runtime.close();
  await eventually(() => jobs.list().then(() => false, () => true), "the close has begun");
  closing.open();
  await closed;

  await bot.start();
  member.write("again");
  await member.sees(/^Heard again/);
  await operator.press(buttonsIn(request)[0]);
  await Promise.all([operator.sees(/^Results/), operator.sees(/Approved by/)]);

  assert.deepEqual(textsOf(operator).slice(1, -1), ["write_file needs approval"]);
  assert.deepEqual(textsOf(member).slice(1), ["Heard hello in 0 turns", "Heard again in 1 turns"]);
  assert.equal((await cronClient(bot.runtime.callTool).find(job)).last_delivery_error, null);
});

Deno.test("a run from the HTTP API is approved or denied by message, and a long call comes whole", async () => {
  await using bot = await testBot({ approval: ASK_FOR_ALL });
  const [operator, other] = [await bot.pair(1), await bot.pair(3)];
  const api = apiClient(bot.server.url);

  for (const [path, button, status] of [["yes", 0, "success"], ["no", 1, "error"]]) {
    const { run_id } = await api.js(`await tools.write_file({ path: "${path}", content: "x".repeat(5000) + "end" })`);
    await operator.press(buttonsIn(await operator.sees(new RegExp(`for the main token[^]*path: ${path}`)))[button]);

    assert.equal((await api.settled(run_id)).status, status);
    assert.equal((await bot.read(path))?.length, status === "success" ? 5003 : undefined);
  }

  const { document } = operator.received().find((message) => message.document);
  assert.match(new TextDecoder().decode(document.bytes), /x{5000}end$/);
  await eventually(() => other.received().every((message) => buttonsIn(message).length === 0), "the buttons are gone");
});

Deno.test("/stop gives up a waiting script, /new starts afresh, and a question takes words or a button", async () => {
  const toolsets = { "hermes-telegram": ["terminal", "code_execution", "clarify"] };
  await using bot = await testBot({ toolsets });

  // Telegram's pace is kept for each chat, so the questions have their own.
  const [user, asked] = [1, 2].map((id) => {
    bot.runtime.pairings.redeem(bot.runtime.pairings.newCode(), `telegram:${id}`, `User ${id}`);
    return bot.telegram.user(id);
  });

  user.write(asking(script('await tools.terminal({ cmd: "rm -r old" })')));
  await user.sees(/needs approval/);
  user.write("queued");
  await user.sees(/That will be next/);
  user.write("/stop");
  await user.sees(/rm -r old\n\nThat is no longer open/);
  assert.deepEqual(bot.runtime.runs.list().runs.map(({ status }) => status), ["interrupted"]);

  user.write("again");
  await user.sees(/Heard again in 1 turns/);
  user.write("/new");
  user.write("fresh");
  await user.sees(/Heard fresh in 0 turns/);

  asked.write(
    asking(["clarify", { question: "Tea?", choices: ["Green", "Black"] }], ["clarify", { question: "Why?" }]),
  );
  await asked.press(buttonsIn(await asked.sees(/^Tea\?/))[1]);
  await asked.sees(/^Why\?/);
  asked.write("It is late");
  assert.deepEqual(resultsIn(await asked.sees(/^Results/)).map((result) => result.user_response), [
    "Black",
    "It is late",
  ]);
});

Deno.test("of two servers on one home one answers, and the other takes over what it leaves", async () => {
  const [reached, release] = [gate(), gate()];
  const model = async (request) => (reached.open(), await release, toolCallingModel(request));
  await using bot = await testBot({}, { model });
  const user = await bot.pair(1);
  const { runtime: first } = bot;
  await bot.start();

  user.write("one");
  user.write("two");
  await reached;
  await first.close();
  release.open();

  await user.sees(/Heard two in 1 turns/);
  assert.deepEqual(user.received().slice(1).map(({ text }) => text), ["Heard one in 0 turns", "Heard two in 1 turns"]);
});

Deno.test("a safe server's chats are safe, and a missing model is said in the chat", async () => {
  await using bot = await testBot({}, { toolsets: ["safe"] });
  const user = await bot.pair(1);
  user.write(asking(["terminal", { cmd: "true" }]));
  assert.equal(resultsIn(await user.sees(/^Results/))[0].error_code, "not_enabled");

  await using bare = await testBot({ model: {} });
  const other = await bare.pair(1);
  other.write("hello");
  await other.sees(/That failed\. No model is chosen/);
});
