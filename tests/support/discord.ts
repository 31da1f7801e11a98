/** Discord's REST API v10, based on its documentation (discord/discord-api-docs) and discord-api-types. */

import { mockServer } from "./stand_in.ts";

export const TOKEN = "discord-bot-token-0123456789";

/** Ids so large that adjacent ones are equal as doubles. */
export const idOf = (number) => String(1234567890123450001n + BigInt(number));

export const [GUILD, OTHER_GUILD, GENERAL, CATEGORY, NEWS, FORUM, ELSEWHERE, ADA, ROLE] = Array.from(
  { length: 9 },
  (_, at) => idOf(-at - 1),
);

export const apiError = (status, code, message, more) => Response.json({ message, code, ...more }, { status });

export const rateLimited = (seconds = 0.01) =>
  Response.json({ message: "You are being rate limited.", retry_after: seconds, global: false }, {
    status: 429,
    headers: { "retry-after": String(Math.ceil(seconds)) },
  });

const invalid = (field, message) =>
  apiError(400, 50035, "Invalid Form Body", { errors: { [field]: { _errors: [{ code: "INVALID", message }] } } });

const USER = { id: ADA, username: "ada", global_name: "Ada", avatar: "a1", discriminator: "0" };
const MEMBER = { user: USER, nick: "Countess", roles: [ROLE], joined_at: "2024-01-01T00:00:00+00:00" };

const CHANNELS = [
  { id: NEWS, guild_id: GUILD, type: 5, name: "news", position: 2, parent_id: CATEGORY },
  { id: GENERAL, guild_id: GUILD, type: 0, name: "general", position: 0, topic: "Anything", parent_id: null },
  { id: CATEGORY, guild_id: GUILD, type: 4, name: "Work", position: 0 },
  { id: FORUM, guild_id: GUILD, type: 15, name: "help", position: 1, parent_id: CATEGORY },
  { id: ELSEWHERE, guild_id: OTHER_GUILD, type: 0, name: "general", position: 0 },
];

/** `messages` are those of every channel, oldest first. `posts` has what was posted, and where. */
export function mockDiscord() {
  const state = {
    guilds: [{ id: OTHER_GUILD, name: "Club" }, { id: GUILD, name: "Lab", icon: null, owner: false, permissions: "8" }],
    messages: Array.from({ length: 250 }, (_, at) => ({
      id: idOf(at),
      content: `Message ${at}`,
      author: USER,
      timestamp: "2025-01-01T00:00:00+00:00",
      edited_timestamp: null,
      attachments: [],
      embeds: [],
      pinned: at < 60,
    })),
    flags: 1 << 19,
    posts: [],
  };
  const threads = [];
  const channelOf = (id) => [...CHANNELS, ...threads].find((channel) => channel.id === id);
  const done = () => new Response(null, { status: 204 });
  let made = 1000;

  function record(channel, { content = "", ...payload }, files) {
    if (content.length > 2000) return invalid("content", "Must be 2000 or fewer in length.");
    if (files.length > 10) return invalid("attachments", "Must be 10 or fewer in length.");
    if (!content.trim() && files.length === 0) return apiError(400, 50006, "Cannot send an empty message");

    state.posts.push({ channel, content, files, ...payload });
    return { id: idOf(made++), channel_id: channel };
  }

  async function startThread(seen, parent) {
    const { payload: { name, message }, files } = await contentOf(seen);
    const thread = { id: idOf(made), type: 11, name, parent_id: parent };

    threads.push(thread);
    if (message) record(thread.id, message, files);
    else made++;
    return thread;
  }

  const routes = {
    "GET /applications/@me": () => ({ id: "1", flags: state.flags }),
    "GET /users/@me/guilds": ({ query: { after = 0, limit = 200 } }) =>
      limit > 200
        ? invalid("limit", "Too large.")
        : state.guilds.filter(({ id }) => BigInt(id) > after).slice(0, limit),
    "GET /guilds/:": ({ query }, id) => ({
      id,
      name: "Lab",
      owner_id: ADA,
      features: ["COMMUNITY"],
      premium_tier: 0,
      verification_level: 1,
      ...query.with_counts && { approximate_member_count: 12, approximate_presence_count: 3 },
    }),
    "GET /guilds/:/channels": (_, id) => CHANNELS.filter(({ guild_id }) => guild_id === id),
    "GET /guilds/:/roles": () => [
      { id: GUILD, name: "@everyone", color: 0, position: 0 },
      { id: ROLE, name: "Staff", color: 255, position: 1, hoist: true },
    ],
    "GET /guilds/:/members/search": ({ query }) => "ada".startsWith(query.query) ? [MEMBER] : [],
    "GET /guilds/:/members/:": (_, _guild, id) => id === ADA ? MEMBER : apiError(404, 10007, "Unknown Member"),
    "PUT /guilds/:/members/:/roles/:": done,
    "DELETE /guilds/:/members/:/roles/:": done,
    "GET /channels/:": (_, id) => channelOf(id),
    "GET /channels/:/messages": ({ query }) => pageOf(state.messages, query),
    "GET /channels/:/messages/pins": ({ query: { before = "9", limit = 50 } }) => {
      const pins = state.messages.filter(({ pinned }) => pinned)
        .map((message, at) => ({ pinned_at: new Date(at * 1000).toISOString().replace("Z", "+00:00"), message }))
        .filter(({ pinned_at }) => pinned_at < before).reverse();
      return { items: pins.slice(0, limit), has_more: pins.length > limit };
    },
    "PUT /channels/:/messages/pins/:": done,
    "DELETE /channels/:/messages/pins/:": done,
    "DELETE /channels/:/messages/:": done,
    "POST /channels/:/threads": startThread,
    "POST /channels/:/messages/:/threads": startThread,
    "POST /channels/:/messages": async (seen, id) => {
      if ([FORUM, CATEGORY].includes(id)) return apiError(400, 50008, "Cannot send messages in a non-text channel");
      const { payload, files } = await contentOf(seen);
      return record(id, payload, files);
    },
  };

  const server = mockServer((seen) => {
    if (!/^DiscordBot \(.+, .+\)/.test(seen.headers["user-agent"])) return new Response("Blocked", { status: 403 });
    if (seen.headers.authorization !== `Bot ${TOKEN}`) return apiError(401, 0, "401: Unauthorized");

    const path = seen.path.replace(/^\/api\/v10/, "");
    const ids = path.match(/\d+/g) ?? [];
    if (path.startsWith("/channels/") && !channelOf(ids[0])) return apiError(404, 10003, "Unknown Channel");

    return routes[`${seen.method} ${path.replace(/\d+/g, ":")}`]?.(seen, ...ids);
  });
  return Object.assign(server, { state, env: { DISCORD_BOT_TOKEN: TOKEN, DISCORD_BASE_URL: `${server.url}/api/v10` } });
}

/** Returns the newest first, whether the query has `before`, `after` or `around`. */
function pageOf(messages, { limit = 50, ...anchors }) {
  if (limit > 100) return invalid("limit", "int value should be less than or equal to 100.");
  if (Object.keys(anchors).length > 1) return invalid("before", "The anchors are mutually exclusive.");

  const { before, after, around } = anchors;
  if (after) return messages.filter(({ id }) => BigInt(id) > BigInt(after)).slice(0, limit).reverse();
  if (!around) return messages.filter(({ id }) => !before || BigInt(id) < BigInt(before)).slice(-limit).reverse();

  const start = Math.max(0, messages.findIndex(({ id }) => id === around) - (limit >> 1));
  return messages.slice(start, start + Number(limit)).reverse();
}

async function contentOf({ json, request }) {
  if (json) return { payload: json, files: [] };

  const form = await request.formData();
  const payload = JSON.parse(form.get("payload_json"));
  const files = (payload.message ?? payload).attachments
    .map(async ({ id, filename }) => ({ name: filename, bytes: await form.get(`files[${id}]`).bytes() }));
  return { payload, files: await Promise.all(files) };
}
