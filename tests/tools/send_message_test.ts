import assert from "node:assert/strict";
import { join } from "node:path";
import { Messengers } from "../../backends/messaging/messengers.ts";
import { messagingTools } from "../../tools/messaging/mod.ts";
import { GENERAL, mockDiscord } from "../support/discord.ts";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { mockSlack, tsOf } from "../support/slack.ts";
import { smtpServer } from "../support/smtp.ts";
import { dotenv, mockServer } from "../support/stand_in.ts";
import { mockTelegram, TELEGRAM_TOKEN } from "../support/telegram.ts";

const bytesOf = (text) => new TextEncoder().encode(text);

Deno.test("send_message", async (t) => {
  await using telegram = mockTelegram();
  await using smtp = await smtpServer();
  await using robot = mockServer(({ path }) => path === "/hook" ? { errcode: 0 } : { code: 10014, msg: "bad secret" });
  await using outside = await scratchFolder({ "private.txt": "Private" });
  await using r = await testRuntime({
    toolsets: ["messaging", "file"],
    config: { approval: { always_deny: ['"target":"(telegram:13|email:boss@example.com)"'] } },
    files: { "a.txt": "A", "out/b c.txt": "B", "empty.txt": "" },
    homeFiles: dotenv({
      ...telegram.env,
      ...smtp.env,
      TELEGRAM_HOME_CHANNEL: "1:5",
      DINGTALK_WEBHOOK_URL: `${robot.url}/hook`,
      WECOM_WEBHOOK_URL: "no-scheme/send?key=hidden",
      FEISHU_BASE_URL: robot.url,
      FEISHU_APP_ID: "cli_1",
      FEISHU_APP_SECRET: "mistaken",
    }),
  });

  const send = (args) => r.call("send_message", args);
  const arrived = () => telegram.messages.splice(0);

  await t.step("takes a home channel, a name, an id and a thread", async () => {
    assert.deepEqual(await send({ target: "telegram", message: "Home" }), {
      success: true,
      platform: "telegram",
      chat_id: "1",
      message_id: "1",
      message_ids: ["1"],
    });
    await send({ platform: "Telegram:#news", body: "Name" });
    await send({ action: "send", target: "telegram:2", message: `Masked: ${TELEGRAM_TOKEN}` });
    await send({ target: "telegram:-100:7", message: "Thread" });

    assert.deepEqual(arrived(), [
      { chat_id: "1", message_thread_id: 5, text: "Home" },
      { chat_id: "@news", text: "Name" },
      { chat_id: "2", text: "Masked: [secret TELEGRAM_BOT_TOKEN]" },
      { chat_id: "-100", message_thread_id: 7, text: "Thread" },
    ]);
  });

  await t.step(
    "masks a project's secrets in the subject and in text files, and takes text that is masked",
    async () => {
      await Deno.writeTextFile(join(r.workspace, ".env"), "SHOP_TOKEN=made-up-value");
      const message = "It is [secret SHOP_TOKEN]";
      await send({ target: "email:a@example.com", subject: "made-up-value", message, attachments: [".env"] });

      const mail = smtp.mails.pop();
      assert.deepEqual([mail.subject, mail.text.trim()], ["[secret SHOP_TOKEN]", message]);
      assert.equal(new TextDecoder().decode(mail.attachments[0].content), "SHOP_TOKEN=[secret SHOP_TOKEN]");
    },
  );

  await t.step("a robot is the home channel where there is no other", async () => {
    for (const target of ["dingtalk", "dingtalk:webhook"]) {
      const receipt = { success: true, platform: "dingtalk", chat_id: "webhook", message_ids: [] };
      assert.deepEqual(await send({ target, message: "Hello" }), receipt);
    }
  });

  await t.step("attaches what MEDIA: lines and attachments name, each once", async () => {
    const message = 'See MEDIA:a.txt here\n[[audio_as_voice]]\nMEDIA:a.txt\r\nMEDIA: "out/b c.txt"\nEnd\nMEDIA:a.txt';
    await send({ target: "telegram:3", message, attachments: ["./a.txt"] });

    assert.deepEqual(arrived().map(({ text, document }) => text ?? document), [
      "See MEDIA:a.txt here\nEnd",
      { name: "a.txt", bytes: bytesOf("A") },
      { name: "b c.txt", bytes: bytesOf("B") },
    ]);
  });

  await t.step("sends mail", async () => {
    await send({ target: "email:first.o'last+tag@example.com", subject: "Report", attachments: ["a.txt"] });

    const [{ subject, recipients, attachments }] = smtp.mails.splice(0);
    assert.deepEqual([subject, recipients], ["Report", ["first.o'last+tag@example.com"]]);
    assert.deepEqual(attachments.map(({ filename }) => filename), ["a.txt"]);
  });

  await t.step("lists targets, and says which platform would not", async () => {
    const { targets, platforms, errors } = await send({ action: "list" });

    assert.deepEqual(targets.map(({ target }) => target), ["telegram", "wecom:webhook", "dingtalk:webhook"]);
    assert.deepEqual(platforms, ["telegram", "email", "wecom", "feishu", "dingtalk"]);
    assert.match(errors.join(), /^Feishu answered with code 10014/);
  });

  await t.step("refuses what cannot be sent, and sends none of it", async () => {
    await Deno.symlink(join(r.home, ".env"), join(r.workspace, "link"));
    const cases = [
      [{ target: undefined }, "invalid_arguments", /These are set up: telegram, email/],
      [{ target: "constructor:1" }, "invalid_arguments", /is not a platform/],
      [{ target: " Telegram : 13" }, "denied", /always_deny/],
      [{ target: "boss@example.com" }, "denied", /always_deny/],
      [{ target: "telegram:" }, "invalid_arguments", /names no chat/],
      [{ target: "telegram:4:x" }, "invalid_arguments", /names no chat/],
      [{ target: "email" }, "invalid_arguments", /EMAIL_HOME_ADDRESS/],
      [{ target: "email:a@example.com,b@example.com" }, "invalid_arguments", /one bare address/],
      [{ target: "email:a@example.com\nBcc: b@example.com" }, "invalid_arguments", /one bare address/],
      [{ target: "dingtalk:cid1" }, "unavailable", /Set DINGTALK_CLIENT_ID and DINGTALK_CLIENT_SECRET/],
      [{ target: "feishu:webhook" }, "unavailable", /Set FEISHU_WEBHOOK_URL/],
      [{ target: "wecom" }, "unavailable", /^WECOM_WEBHOOK_URL is not a URL/],
      [{ message: " \n" }, "invalid_arguments", /nothing to send/],
      [{ attachments: ["a.txt", "missing.txt"] }, "not_found", /missing\.txt/],
      [{ attachments: ["empty.txt"] }, "invalid_arguments", /empty\.txt is empty/],
      [{ attachments: [join(outside.path, "private.txt")] }, "denied", /private\.txt/],
      [{ message: `MEDIA:${join(r.home, ".env")}` }, "denied", /\.env/],
      [{ message: "MEDIA:link" }, "denied", /\.env/],
    ];

    for (const [args, code, message] of cases) {
      await assert.rejects(send({ target: "telegram:4", message: "Hello", ...args }), { code, message });
    }
    assert.deepEqual([arrived(), smtp.mails], [[], []]);
  });
});

Deno.test("send_message attaches nothing for a scope that cannot read files", async () => {
  await using telegram = mockTelegram();
  await using r = await testRuntime({ toolsets: ["messaging"], files: { a: "A" }, homeFiles: dotenv(telegram.env) });

  await assert.rejects(r.call("send_message", { target: "telegram:1", message: "MEDIA:a" }), { code: "not_enabled" });
  await r.call("send_message", { target: "telegram:1", message: "Text" });

  assert.deepEqual(telegram.messages, [{ chat_id: "1", text: "Text" }]);
});

Deno.test("text is sent while the terminal backend is away, and a file is not", async () => {
  await using telegram = mockTelegram();
  await using notSsh = mockServer(() => undefined);
  const ssh = { host: "127.0.0.1", port: Number(new URL(notSsh.url).port), user: "nobody", password: "unused" };
  const config = { terminal: { backend: "ssh", ssh } };
  await using r = await testRuntime({ toolsets: ["messaging", "file"], config, homeFiles: dotenv(telegram.env) });

  await r.call("send_message", { target: "telegram:1", message: "The machine is down." });
  await assert.rejects(r.call("send_message", { target: "telegram:1", message: "MEDIA:a" }), /127\.0\.0\.1/);
  assert.deepEqual(telegram.messages, [{ chat_id: "1", text: "The machine is down." }]);
});

Deno.test("a key that is part of an address is in no error", async () => {
  const quote = ({ request }) => Response.json({ message: `No route for ${request.url}` }, { status: 404 });
  await using proxy = mockServer(quote);
  const letter = { text: "Hello", attachments: [] };

  const cases = [
    ["telegram:1", { TELEGRAM_BASE_URL: proxy.host }, /with http:\/\/ or https:\/\//],
    ["telegram:1", { TELEGRAM_BASE_URL: proxy.url }, /404: No route.* Check TELEGRAM_BOT_TOKEN/],
    ["feishu", { FEISHU_WEBHOOK_URL: `${proxy.url}/hook/hidden` }, /404: No route/],
    ["dingtalk", { DINGTALK_WEBHOOK_URL: `${proxy.url}/send?access_token=hidden` }, /404: No route/],
  ];
  for (const [target, env, said] of cases) {
    const messengers = new Messengers({ TELEGRAM_BOT_TOKEN: "1:hidden", ...env });
    const { message } = await messengers.send(target, letter, new AbortController().signal).catch((error) => error);

    assert.match(message, said);
    assert.doesNotMatch(message, /hidden/);
  }
});

Deno.test("send_message is unavailable until a platform is set up", async () => {
  await using r = await testRuntime({ toolsets: ["messaging"] });

  await assert.rejects(r.call("send_message", { action: "list" }), {
    code: "unavailable",
    message: /TELEGRAM_BOT_TOKEN/,
  });
});

Deno.test("send_message reaches Discord and Slack by what it lists, by name and as home channels", async () => {
  await using discord = mockDiscord();
  await using slack = mockSlack();
  const homeFiles = dotenv({ ...discord.env, ...slack.env, DISCORD_HOME_CHANNEL: GENERAL });
  await using r = await testRuntime({ toolsets: ["messaging"], homeFiles });
  const chatOf = async (target) => (await r.call("send_message", { target, message: "Hello" })).chat_id;

  const { targets } = await r.call("send_message", { action: "list" });
  const { target, name } = targets.find(({ platform }) => platform === "slack");

  assert.deepEqual([await chatOf("discord"), await chatOf("discord:Lab/#general")], [GENERAL, GENERAL]);
  assert.equal(`slack:${await chatOf(`slack:${name}:${tsOf(1)}`)}`, target);
});

Deno.test("with no target, send_message answers in the chat that the work came from", async () => {
  await using telegram = mockTelegram();
  const [tool] = messagingTools({ messengers: new Messengers(telegram.env) });
  const scope = { principal: { origin: "telegram:42" } };

  await tool.run({ action: "send", message: "Done" }, { scope, signal: new AbortController().signal });
  assert.deepEqual(telegram.messages, [{ chat_id: "42", text: "Done" }]);
});
