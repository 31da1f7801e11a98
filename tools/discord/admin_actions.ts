import type { z } from "zod";
import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import { channel, listGuilds } from "../../backends/messaging/discord/guilds.ts";
import type { ActionHandlers } from "../../runtime/tool/action_table.ts";
import { describeChannels, describeRoles, describeServer } from "./describe_server.ts";
import { listPins } from "./list_pins.ts";
import { describeMember, member, MEMBERS_INTENT } from "./people.ts";
import type { ADMIN_ACTIONS, AdminArguments, adminResult } from "./schemas.ts";

const VIEWING = "the View Channel permission in that channel";
const PINNING = "the View Channel and Pin Messages permissions in that channel";
const DELETING = "the View Channel and Manage Messages permissions in that channel";
const ASSIGNING = "the Manage Roles permission, and a role of its own that ranks above that one";

type Handlers = ActionHandlers<AdminArguments, typeof ADMIN_ACTIONS, DiscordApi, z.input<typeof adminResult>>;

export const adminActions: Handlers = {
  server_info: describeServer,
  list_channels: describeChannels,
  list_roles: describeRoles,
  list_pins: listPins,

  async list_guilds(api, { limit = 200, after }, signal) {
    const guilds = await listGuilds(api, { limit, after }, signal);
    return { guilds, count: guilds.length, next: guilds.length === limit ? { after: guilds.at(-1)?.id } : null };
  },

  channel_info(api, { channel_id }, signal) {
    return api.json({ path: `/channels/${channel_id}`, requires: VIEWING, signal }, channel);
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
    await api.send({ method: "PUT", path, requires: PINNING, signal });
    return { success: true, message: `Message ${message_id} pinned.` };
  },

  async unpin_message(api, { channel_id, message_id }, signal) {
    const path = `/channels/${channel_id}/messages/pins/${message_id}`;
    await api.send({ method: "DELETE", path, requires: PINNING, signal });
    return { success: true, message: `Message ${message_id} unpinned.` };
  },

  async delete_message(api, { channel_id, message_id }, signal) {
    const path = `/channels/${channel_id}/messages/${message_id}`;
    await api.send({ method: "DELETE", path, requires: DELETING, signal });
    return { success: true, message: `Message ${message_id} deleted.` };
  },

  async add_role(api, { guild_id, user_id, role_id }, signal) {
    const path = `/guilds/${guild_id}/members/${user_id}/roles/${role_id}`;
    await api.send({ method: "PUT", path, requires: ASSIGNING, signal });
    return { success: true, message: `Role ${role_id} added to user ${user_id}.` };
  },

  async remove_role(api, { guild_id, user_id, role_id }, signal) {
    const path = `/guilds/${guild_id}/members/${user_id}/roles/${role_id}`;
    await api.send({ method: "DELETE", path, requires: ASSIGNING, signal });
    return { success: true, message: `Role ${role_id} removed from user ${user_id}.` };
  },
};
