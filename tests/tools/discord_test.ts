import assert from "node:assert/strict";
import {
  ADA,
  apiError,
  CATEGORY,
  FORUM,
  GENERAL,
  GUILD,
  idOf,
  mockDiscord,
  NEWS,
  rateLimited,
  ROLE,
} from "../support/discord.ts";
import { testRuntime } from "../support/runtime.ts";
import { dotenv } from "../support/stand_in.ts";

const toolsets = ["discord", "discord_admin"];

/** From `newest` down to `oldest`. */
const ids = (newest, oldest) => Array.from({ length: newest - oldest + 1 }, (_, at) => idOf(newest - at));
const idsIn = (items) => items.map(({ id }) => id);

Deno.test("the Discord tools", async (t) => {
  await using server = mockDiscord();
  await using talaria = await testRuntime({ toolsets, homeFiles: dotenv(server.env) });

  const discord = (action, args) => talaria.call("discord", { action, ...args });
  const admin = (action, args) => talaria.call("discord_admin", { action, ...args });
  const fetchMessages = (args) => discord("fetch_messages", { channel_id: GENERAL, ...args });
  const sent = () => server.requests.map(({ method, path }) => `${method} ${path.replace("/api/v10", "")}`);

  const step = (name, body) =>
    t.step(name, () => {
      server.override = undefined;
      server.requests.length = 0;
      return body();
    });

  await step("fetch_messages gives Hermes' fields", async () => {
    Object.assign(server.state.messages[249], {
      attachments: [{ id: "1", filename: "a.txt", url: "https://example.com/a.txt", size: 3 }],
      reactions: [{ emoji: { id: null, name: "👍" }, count: 2, me: false }],
    });

    assert.deepEqual(await fetchMessages({ limit: 1 }), {
      messages: [{
        id: idOf(249),
        content: "Message 249",
        author: { id: ADA, username: "ada", display_name: "Ada", bot: false },
        timestamp: "2025-01-01T00:00:00+00:00",
        edited_timestamp: null,
        attachments: [{ filename: "a.txt", url: "https://example.com/a.txt", size: 3 }],
        embeds: [],
        reactions: [{ emoji: "👍", count: 2 }],
        pinned: false,
      }],
      count: 1,
      next: { before: idOf(249) },
    });
  });

  await step("fetch_messages pages back, forward and between two messages", async () => {
    for (
      const [args, first, rest] of [
        [{ limit: 230 }, ids(249, 20), ids(19, 0)],
        [{ limit: 150, after: idOf(9) }, ids(159, 10), ids(249, 160)],
        [{ limit: 120, after: idOf(9), before: idOf(200) }, ids(199, 80), ids(79, 10)],
      ]
    ) {
      const one = await fetchMessages(args);
      const two = await fetchMessages({ ...args, ...one.next });

      assert.deepEqual([idsIn(one.messages), idsIn(two.messages), two.next], [first, rest, null]);
    }
    assert.deepEqual(idsIn((await fetchMessages({ around: idOf(5), before: "", limit: 3 })).messages), ids(6, 4));
  });

  await step("ids stay exact, and cannot change a path", async () => {
    const script = (id) => talaria.js(`(await tools.discord_admin({ action: "channel_info", channel_id: ${id} })).id`);

    assert.equal((await script(`${GENERAL}n`)).result, GENERAL);
    assert.match((await script(GENERAL)).error, /Give the id as text/);

    for (const message_id of ["..", "1/../2", "1?a", "1\n", "", -1]) {
      await assert.rejects(admin("delete_message", { channel_id: GENERAL, message_id }), { code: "invalid_arguments" });
    }
    await assert.rejects(admin("delete_message", { channel_id: GENERAL }), /message_id: delete_message needs it/);
    assert.deepEqual(sent(), [`GET /channels/${GENERAL}`]);
  });

  await step("members are found and described", async () => {
    const ada = { user_id: ADA, username: "ada", display_name: "Ada", nickname: "Countess", bot: false, roles: [ROLE] };
    const more = { avatar: "a1", joined_at: "2024-01-01T00:00:00+00:00", premium_since: null };

    assert.deepEqual(await discord("search_members", { guild_id: GUILD, query: "ad" }), { members: [ada], count: 1 });
    assert.equal((await discord("search_members", { guild_id: GUILD, query: "a&limit=1" })).count, 0);
    assert.deepEqual(await admin("member_info", { guild_id: GUILD, user_id: ADA }), { ...ada, ...more });
    await assert.rejects(admin("member_info", { guild_id: GUILD, user_id: "1" }), { code: "not_found" });
  });

  await step("a server, its channels and its roles are described", async () => {
    const { name, member_count, online_count } = await admin("server_info", { guild_id: GUILD });
    assert.deepEqual([name, member_count, online_count], ["Lab", 12, 3]);

    const { channel_groups, total_channels } = await admin("list_channels", { guild_id: GUILD });
    assert.deepEqual([total_channels, ...channel_groups.map(({ category, channels }) => [category, idsIn(channels)])], [
      3,
      [null, [GENERAL]],
      [{ id: CATEGORY, name: "Work" }, [FORUM, NEWS]],
    ]);
    assert.equal((await admin("channel_info", { channel_id: NEWS })).type, "announcement");

    const { roles } = await admin("list_roles", { guild_id: GUILD });
    assert.deepEqual(roles.map(({ name, color }) => [name, color]), [["Staff", "#0000ff"], ["@everyone", null]]);
  });

  await step("servers and pins are paged", async () => {
    server.state.guilds = ids(209, 0).reverse().map((id) => ({ id, name: "Server" }));
    const { count, next } = await admin("list_guilds", { limit: 205 });
    assert.deepEqual([count, (await admin("list_guilds", next)).count], [205, 5]);

    const pins = await admin("list_pins", { channel_id: GENERAL, limit: 55 });
    const rest = await admin("list_pins", { channel_id: GENERAL, ...pins.next });
    assert.deepEqual([idsIn(pins.pinned_messages), idsIn(rest.pinned_messages), rest.next], [
      ids(59, 5),
      ids(4, 0),
      null,
    ]);
  });

  await step("each change is one request", async () => {
    const all = { guild_id: GUILD, channel_id: GENERAL, message_id: "7", user_id: ADA, role_id: ROLE };
    for (const action of ["pin_message", "unpin_message", "delete_message", "add_role", "remove_role"]) {
      assert.equal((await admin(action, all)).success, true);
    }
    await discord("create_thread", { ...all, name: "Re", auto_archive_duration: 60 });
    const thread = await discord("create_thread", { channel_id: GENERAL, name: "Plans" });

    assert.deepEqual(thread, { success: true, thread_id: idOf(1001), name: "Plans" });
    assert.deepEqual(server.requests.at(-1).json, { name: "Plans", auto_archive_duration: 1440, type: 11 });
    assert.deepEqual(sent(), [
      `PUT /channels/${GENERAL}/messages/pins/7`,
      `DELETE /channels/${GENERAL}/messages/pins/7`,
      `DELETE /channels/${GENERAL}/messages/7`,
      `PUT /guilds/${GUILD}/members/${ADA}/roles/${ROLE}`,
      `DELETE /guilds/${GUILD}/members/${ADA}/roles/${ROLE}`,
      `POST /channels/${GENERAL}/messages/7/threads`,
      `POST /channels/${GENERAL}/threads`,
    ]);

    await discord("create_thread", { channel_id: GENERAL, name: server.env.DISCORD_BOT_TOKEN });
    assert.equal(server.requests.at(-1).json.name, "[secret DISCORD_BOT_TOKEN]");
  });

  await step("a missing permission or intent is named", async () => {
    server.state.messages[249] = { ...server.state.messages[249], content: "", attachments: [] };
    assert.equal((await fetchMessages()).warning, undefined);
    server.state.flags = 0;
    assert.match((await fetchMessages()).warning, /Message Content intent/);

    server.override = () => [];
    assert.match((await fetchMessages()).warning, /Read Message History/);

    server.override = () => apiError(403, 50013, "Missing Permissions");
    await assert.rejects(admin("add_role", { guild_id: GUILD, user_id: ADA, role_id: ROLE }), /Manage Roles/);
    await assert.rejects(discord("search_members", { guild_id: GUILD, query: "a" }), /Server Members intent/);
  });

  await step("a short rate limit is waited out, and other failures are reported", async () => {
    server.override = () => server.requests.length === 1 ? rateLimited() : undefined;
    assert.equal((await fetchMessages()).count, 50);

    const errors = { limit: { _errors: [{ code: "X", message: "Too large." }] } };
    for (
      const [answer, code, message] of [
        [rateLimited(600), "limit_exceeded", /in 600 s/],
        [apiError(401, 0, "401: Unauthorized"), "unavailable", /Check DISCORD_BOT_TOKEN/],
        [apiError(400, 50035, "Invalid Form Body", { errors }), "failed", /Invalid Form Body\. limit: Too large\./],
        [new Response(""), "failed", /not as documented/],
        [[{}], "failed", /not as documented/],
      ]
    ) {
      server.override = () => answer;
      await assert.rejects(fetchMessages(), { code, message });
    }
  });

  await step("under safe they read, and change nothing", async () => {
    await using safe = await testRuntime({ toolsets: [...toolsets, "safe"], homeFiles: dotenv(server.env) });
    const args = { channel_id: GENERAL, message_id: "7" };

    await safe.call("discord_admin", { action: "channel_info", ...args });
    await assert.rejects(safe.call("discord_admin", { action: "delete_message", ...args }), { code: "denied" });
    await assert.rejects(safe.call("discord", { action: "create_thread", name: "a", ...args }), { code: "denied" });
    assert.deepEqual(sent(), [`GET /channels/${GENERAL}`]);
  });

  await step("without a token they say what to set", async () => {
    await using bare = await testRuntime({ toolsets, homeFiles: dotenv({ ...server.env, DISCORD_BOT_TOKEN: "" }) });

    await assert.rejects(bare.call("discord_admin", { action: "list_guilds" }), {
      code: "unavailable",
      message: /Set DISCORD_BOT_TOKEN/,
    });
  });
});
