import assert from "node:assert/strict";
import { discordMessenger, escapeMarkdown } from "../../../backends/messaging/discord/messenger.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import {
  apiError,
  CATEGORY,
  ELSEWHERE,
  FORUM,
  GENERAL,
  idOf,
  mockDiscord,
  NEWS,
  rateLimited,
} from "../../support/discord.ts";
import { BINARY, messengerContract } from "./messenger_contract.ts";

const { signal } = new AbortController();

Deno.test("Discord keeps the contract of messengers", async (t) => {
  await using server = mockDiscord();

  await messengerContract(t, {
    server,
    open: (DISCORD_BOT_TOKEN = server.env.DISCORD_BOT_TOKEN) => discordMessenger({ ...server.env, DISCORD_BOT_TOKEN }),
    to: { chat: GENERAL },
    limit: 2000,
    maxFileBytes: 24 * MIB,
    take: () =>
      server.state.posts.splice(0).flatMap(({ content, files, allowed_mentions }) => {
        assert.deepEqual(allowed_mentions, { parse: [] });
        assert.doesNotMatch(content.replace(/\\./g, ""), /[*_`<[]/);
        return content ? [{ text: content.replace(/\\(.)/g, "$1") }, ...files] : files;
      }),
    isMessage: ({ method }) => method === "POST",
    rateLimited,
  });
});

Deno.test("escapeMarkdown escapes what Discord would read, and leaves links whole", () => {
  const cases = {
    "**a** __b__ ~~c~~ ||d|| `e` \\": "\\*\\*a\\*\\* \\_\\_b\\_\\_ \\~\\~c\\~\\~ \\|\\|d\\|\\| \\`e\\` \\\\",
    "# a\n-# b\n> c\n  - d\n12. e": "\\# a\n\\-# b\n\\> c\n  \\- d\n12\\. e",
    "<@1> <@&2> <t:3> @everyone :smile:": "\\<@1> \\<@&2> \\<t:3> \\@everyone \\:smile:",
    "a_b https://example.com/a_b*c?d=~e_ f_g": "a\\_b https://example.com/a_b*c?d=~e_ f\\_g",
    "[a](https://example.com/_b_)": "\\[a](https://example.com/_b_)",
    "https://example.com/<@1>": "<https://example.com/>\\<@1>",
    "<https://example.com/a_b> [https://example.com]": "\\<<https://example.com/a_b>> \\[https://example.com]",
  };
  for (const [text, escaped] of Object.entries(cases)) assert.equal(escapeMarkdown(text), escaped);

  const plain = "1.5 > 1 - #2, at 12:30:45, to a@example.com, see:https://example.com.";
  assert.equal(escapeMarkdown(plain), plain);
});

Deno.test("the Discord messenger", async (t) => {
  await using server = mockDiscord();
  const messenger = discordMessenger(server.env);
  const send = (to, letter) => messenger.send(to, { text: "Hello", attachments: [], ...letter }, signal);
  const take = () => server.state.posts.splice(0);

  await t.step("lists the channels that take messages", async () => {
    assert.deepEqual(await messenger.chats(signal), [
      { id: ELSEWHERE, name: "Club/#general" },
      { id: GENERAL, name: "Lab/#general" },
      { id: FORUM, name: "Lab/#help" },
      { id: NEWS, name: "Lab/#news" },
    ]);
  });

  await t.step("finds a channel by name, and never guesses", async () => {
    for (const chat of ["#News", "news", "lab/#general", "Club/general"]) await send({ chat });

    await assert.rejects(send({ chat: "#general" }), { code: "invalid_arguments", message: /Club\/#general.*Lab/ });
    await assert.rejects(send({ chat: "#new" }), { code: "not_found", message: /nearest are: #news/ });
    await assert.rejects(send({ chat: GENERAL, thread: "1/pins" }), { code: "invalid_arguments" });
    assert.deepEqual(take().map(({ channel }) => channel), [NEWS, NEWS, GENERAL, ELSEWHERE]);
  });

  await t.step("starts a post in a forum, and writes on in its thread", async () => {
    const { chat_id, message_ids } = await send({ chat: "#help" }, { text: `Report\n${"a".repeat(1999)}` });
    assert.equal(server.requests.at(-2).json.name, "Report");
    await send({ chat: FORUM, thread: chat_id });

    assert.equal(message_ids[0], chat_id);
    assert.deepEqual(take().map(({ channel }) => channel), [chat_id, chat_id, chat_id]);
    await assert.rejects(send({ chat: CATEGORY }), /non-text channel. Choose a text channel/);
  });

  await t.step("sends ten files in a message", async () => {
    await send({ chat: GENERAL }, { attachments: Array(11).fill({ name: "a.bin", bytes: BINARY }) });

    assert.deepEqual(take().map(({ content, files }) => [content, files.length]), [["Hello", 10], ["", 1]]);
  });

  await t.step("waits once Discord says that the allowance is spent", async () => {
    const times = [];
    const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset-after": "0.1" };
    server.override = () => Response.json({ id: idOf(times.push(performance.now())) }, { headers });

    await Promise.all([send({ chat: GENERAL }), send({ chat: GENERAL })]);
    assert.ok(times[1] - times[0] >= 99);
  });

  await t.step("names the permission that it lacks", async () => {
    server.override = () => apiError(403, 50013, "Missing Permissions");

    await assert.rejects(send({ chat: NEWS }), {
      code: "unavailable",
      message: /needs the View Channel and Send Messages/,
    });
  });
});
