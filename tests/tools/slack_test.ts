import assert from "node:assert/strict";
import { testRuntime } from "../support/runtime.ts";
import { apiError, argumentsOf, mockSlack, rateLimited, tsOf } from "../support/slack.ts";
import { dotenv } from "../support/stand_in.ts";

const range = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => tsOf(from + at));
const tsIn = ({ messages }) => messages.map(({ ts }) => ts);

Deno.test("the slack tool", async (t) => {
  await using server = mockSlack();
  await using talaria = await testRuntime({ toolsets: ["slack"], homeFiles: dotenv(server.env) });

  const slack = (action, args) => talaria.call("slack", { action, channel_id: "C000", ...args });
  const lastArguments = () => argumentsOf(server.requests.at(-1));

  const step = (name, body) =>
    t.step(name, () => {
      server.override = undefined;
      server.requests.length = 0;
      return body();
    });

  await step("lists are read up to the limit, and go on where they stopped", async () => {
    for (
      const [action, name] of [["list_channels", "channels"], ["list_members", "members"], ["list_users", "users"]]
    ) {
      const one = await slack(action);
      const two = await slack(action, one.next);
      const distinct = new Set([...one[name], ...two[name]].map((item) => JSON.stringify(item)));

      assert.deepEqual([one.count, two.count, distinct.size, two.next], [100, 30, 130, null]);
    }
  });

  await step("a channel is given by id or by name", async () => {
    assert.deepEqual(await slack("channel_info", { channel_id: "#general" }), {
      id: "C000",
      name: "general",
      topic: "Q&A",
      purpose: "",
      is_private: false,
      is_archived: false,
      is_member: true,
      num_members: 130,
    });
    assert.equal(server.requests.length, 2);
    await assert.rejects(slack("channel_info", { channel_id: "C404" }), { code: "not_found" });
    await assert.rejects(slack("channel_info", { channel_id: "C000,C100" }), { code: "invalid_arguments" });
  });

  await step("history is newest first, within times", async () => {
    assert.deepEqual(tsIn(await slack("fetch_messages", { limit: 1000, after: "" })), range(0, 149).reverse());

    for (const before of [tsOf(10), 1700000010, "2023-11-14T22:13:30", "2023-11-14T23:13:30+01:00"]) {
      assert.deepEqual(tsIn(await slack("fetch_messages", { after: tsOf(6), before })), range(7, 9).reverse());
    }
    await assert.rejects(slack("fetch_messages", { after: "yesterday" }), /after: Give a message's ts/);
  });

  await step("a thread's replies come apart from its first message", async () => {
    const thread = await slack("fetch_replies", { thread_ts: Number(tsOf(0)) });

    assert.deepEqual(tsIn(thread), range(1, 100));
    assert.deepEqual(tsIn(await slack("fetch_replies", { ts: tsOf(0), ...thread.next })), range(101, 149));
    assert.deepEqual(thread.parent, {
      ts: tsOf(0),
      time: "2023-11-14T22:13:20.000Z",
      user_id: "U100",
      bot_id: null,
      subtype: null,
      text: "1 < 2, <@U101>",
      thread_ts: tsOf(0),
      reply_count: 149,
      reactions: [{ emoji: "eyes", count: 1, users: ["U101"] }],
      files: [],
    });
  });

  await step("users are found across pages", async () => {
    const names = ({ users }) => users.map(({ real_name }) => real_name);
    const one = await slack("search_users", { query: "ADA", limit: 1 });
    const two = await slack("search_users", { query: "ADA", ...one.next });

    assert.deepEqual([names(one), names(two)], [["Ada 0"], ["Ada 50", "Ada 100"]]);
    assert.deepEqual(await slack("user_info", { user_id: "U100" }), one.users[0]);
    await assert.rejects(slack("user_info", { user_id: "U404" }), { code: "not_found" });
  });

  await step("the first of several matches is found without reading users one by one", async () => {
    const members = Array.from(
      { length: 400 },
      (_, n) => ({ id: `U${n}`, name: [150, 160].includes(n) ? "ann" : "bo" }),
    );
    server.override = ({ text }) => {
      const { limit, cursor = 0 } = Object.fromEntries(new URLSearchParams(text));
      const end = Number(cursor) + Number(limit);
      return { ok: true, members: members.slice(cursor, end), response_metadata: { next_cursor: `${end}` } };
    };

    const before = server.requests.length;
    const { users, next } = await slack("search_users", { query: "ann", limit: 1 });
    assert.deepEqual([users.map(({ user_id }) => user_id), next], [["U150"], { cursor: "157" }]);
    assert.equal(server.requests.length - before, 8);
  });

  await step("pins and reactions are added and removed, and doing so twice is no failure", async () => {
    const args = { ts: tsOf(3), emoji: ":+1::skin-tone-2:" };

    for (const action of ["pin_message", "add_reaction", "unpin_message", "remove_reaction"]) {
      assert.deepEqual(await slack(action, args), { success: true });
      assert.match((await slack(action, args)).warning, /^Nothing changed/);
    }
    assert.deepEqual(lastArguments(), { channel: "C000", timestamp: tsOf(3), name: "+1::skin-tone-2" });

    await slack("pin_message", args);
    assert.deepEqual((await slack("list_pins")).pinned_messages.map(({ text }) => text), ["Message 3"]);
    await assert.rejects(slack("add_reaction", { ts: tsOf(3) }), /emoji: add_reaction needs it/);
  });

  await step("a topic is text, and may be cleared", async () => {
    await slack("set_topic", { topic: "<!channel> & co" });
    assert.equal(lastArguments().topic, "&lt;!channel&gt; &amp; co");

    await slack("set_topic", { topic: server.env.SLACK_BOT_TOKEN });
    assert.equal(lastArguments().topic, "[secret SLACK_BOT_TOKEN]");

    await slack("set_topic", { topic: "" });
    assert.equal(lastArguments().topic, "");
    assert.deepEqual(await slack("join_channel"), { success: true });
  });

  await step("a missing scope or invitation is named", async () => {
    server.state.lacks = ["pins:write", "groups:read"];

    await assert.rejects(slack("pin_message", { ts: tsOf(1) }), { code: "unavailable", message: /scope pins:write/ });
    await assert.rejects(slack("fetch_messages", { channel_id: "C100" }), /not_in_channel\. Add the bot/);
    await assert.rejects(slack("channel_info", { channel_id: "#secret" }), /groups:read/);
    assert.equal((await slack("list_channels", { limit: 1000 })).count, 129);
  });

  await step("a short rate limit is waited out, and a long one keeps what was read", async () => {
    server.override = () => ({ 1: rateLimited(), 3: rateLimited(60) })[server.requests.length];
    const { count, next, warning } = await slack("fetch_messages");

    assert.deepEqual([count, warning], [60, "There is more. Slack answered 429: ratelimited. Try again in 60 s."]);
    assert.deepEqual(tsIn(await slack("fetch_messages", next)), range(0, 89).reverse());
  });

  await step("other failures are reported", async () => {
    for (
      const [answer, code, message] of [
        [rateLimited(60), "limit_exceeded", /in 60 s/],
        [apiError("invalid_auth"), "unavailable", /Check SLACK_BOT_TOKEN/],
        [new Response(""), "failed", /not as documented/],
        [{ ok: true }, "failed", /not as documented/],
      ]
    ) {
      server.override = () => answer;
      await assert.rejects(slack("fetch_messages"), { code, message });
    }
  });

  await step("under safe it reads, and changes nothing", async () => {
    await using safe = await testRuntime({ toolsets: ["slack", "safe"], homeFiles: dotenv(server.env) });

    await safe.call("slack", { action: "list_pins", channel_id: "C000" });
    await assert.rejects(safe.call("slack", { action: "set_topic", channel_id: "C000", topic: "a" }), {
      code: "denied",
    });
    assert.equal(server.requests.length, 1);
  });
});
