import { z } from "zod";
import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import { channel, listGuilds } from "../../backends/messaging/discord/guilds.ts";
import type { ActionHandlers } from "../../runtime/tool/action_table.ts";
import { describeMember, member, MEMBERS_INTENT } from "./members.ts";
import { fetchMessages, listPins } from "./messages.ts";
import type {
  ADMIN_ACTIONS,
  AdminArguments,
  adminResult,
  MEMBER_ACTIONS,
  MemberArguments,
  memberResult,
} from "./schemas.ts";
import { describeChannels, describeRoles, describeServer } from "./server_info.ts";

const PUBLIC_THREAD = 11;

type MemberHandlers = ActionHandlers<MemberArguments, typeof MEMBER_ACTIONS, DiscordApi, z.input<typeof memberResult>>;

export const memberActions: MemberHandlers = {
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

const VIEW_PERMISSION = "the View Channel permission in that channel";
const PIN_PERMISSIONS = "the View Channel and Pin Messages permissions in that channel";
const DELETE_PERMISSIONS = "the View Channel and Manage Messages permissions in that channel";
const ROLE_PERMISSION = "the Manage Roles permission, and a role of its own that ranks above that one";

type AdminHandlers = ActionHandlers<AdminArguments, typeof ADMIN_ACTIONS, DiscordApi, z.input<typeof adminResult>>;

export const adminActions: AdminHandlers = {
  server_info: describeServer,
  list_channels: describeChannels,
  list_roles: describeRoles,
  list_pins: listPins,

  async list_guilds(api, { limit = 200, after }, signal) {
    const guilds = await listGuilds(api, { limit, after }, signal);
    return { guilds, count: guilds.length, next: guilds.length === limit ? { after: guilds.at(-1)?.id } : null };
  },

  channel_info(api, { channel_id }, signal) {
    return api.json({ path: `/channels/${channel_id}`, requires: VIEW_PERMISSION, signal }, channel);
  },

  async member_info(api, { guild_id, user_id }, signal) {
    const found = await api.json(
      { path: `/guilds/${guild_id}/members/${user_id}`, requires: MEMBERS_INTENT, signal },
      member,
    );
    const { user: { avatar }, joined_at, premium_since } = found;

    return { ...describeMember(found), avatar, joined_at, premium_since };
  },

  async pin_message(api, { channel_id, message_id }, signal) {
    const path = `/channels/${channel_id}/messages/pins/${message_id}`;
    await api.send({ method: "PUT", path, requires: PIN_PERMISSIONS, signal });
    return { success: true, message: `Message ${message_id} pinned.` };
  },

  async unpin_message(api, { channel_id, message_id }, signal) {
    const path = `/channels/${channel_id}/messages/pins/${message_id}`;
    await api.send({ method: "DELETE", path, requires: PIN_PERMISSIONS, signal });
    return { success: true, message: `Message ${message_id} unpinned.` };
  },

  async delete_message(api, { channel_id, message_id }, signal) {
    const path = `/channels/${channel_id}/messages/${message_id}`;
    await api.send({ method: "DELETE", path, requires: DELETE_PERMISSIONS, signal });
    return { success: true, message: `Message ${message_id} deleted.` };
  },

  async add_role(api, { guild_id, user_id, role_id }, signal) {
    const path = `/guilds/${guild_id}/members/${user_id}/roles/${role_id}`;
    await api.send({ method: "PUT", path, requires: ROLE_PERMISSION, signal });
    return { success: true, message: `Role ${role_id} added to user ${user_id}.` };
  },

  async remove_role(api, { guild_id, user_id, role_id }, signal) {
    const path = `/guilds/${guild_id}/members/${user_id}/roles/${role_id}`;
    await api.send({ method: "DELETE", path, requires: ROLE_PERMISSION, signal });
    return { success: true, message: `Role ${role_id} removed from user ${user_id}.` };
  },
};
