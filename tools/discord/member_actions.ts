import { z } from "zod";
import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import type { ActionHandlers } from "../../runtime/tool/action_table.ts";
import { fetchMessages } from "./fetch_messages.ts";
import { describeMember, member, MEMBERS_INTENT } from "./people.ts";
import type { MEMBER_ACTIONS, MemberArguments, memberResult } from "./schemas.ts";

const PUBLIC_THREAD = 11;

type Handlers = ActionHandlers<MemberArguments, typeof MEMBER_ACTIONS, DiscordApi, z.input<typeof memberResult>>;

export const memberActions: Handlers = {
  fetch_messages: fetchMessages,

  async search_members(api, { guild_id, query, limit = 50 }, signal) {
    const path = `/guilds/${guild_id}/members/search`;
    const found = await api.json({ path, query: { query, limit }, requires: MEMBERS_INTENT, signal }, z.array(member));

    return { members: found.map(describeMember), count: found.length };
  },

  async create_thread(api, { channel_id, message_id, name, auto_archive_duration }, signal) {
    const thread = await api.json({
      method: "POST",
      path: `/channels/${channel_id}${message_id ? `/messages/${message_id}` : ""}/threads`,
      json: { name, auto_archive_duration, type: message_id ? undefined : PUBLIC_THREAD },
      requires: "the View Channel and Create Public Threads permissions in that channel",
      signal,
    }, z.object({ id: z.string(), name: z.string() }));

    return { success: true, thread_id: thread.id, name: thread.name };
  },
};
