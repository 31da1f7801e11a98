import { z } from "zod";
import { type Pages, readPages } from "../../backends/messaging/slack/api.ts";
import { channel, listChannels } from "../../backends/messaging/slack/channels.ts";
import { message, user } from "./records.ts";
import type { Handlers } from "./run_action.ts";

const messages = z.object({ messages: z.array(message) }).transform(({ messages }) => messages);
const users = z.object({ members: z.array(user) }).transform(({ members }) => members);
const userIds = z.object({ members: z.array(z.string()) }).transform(({ members }) => members);

export const readingActions = {
  async list_channels(api, { limit, cursor }, signal) {
    return listed("channels", await listChannels(api, { limit, cursor }, signal));
  },

  async channel_info(api, { channel_id }, signal) {
    const args = { channel: channel_id, include_num_members: true };
    return (await api.call("conversations.info", args, z.object({ channel }), signal)).channel;
  },

  async list_members(api, { channel_id, limit, cursor }, signal) {
    const listing = { method: "conversations.members", args: { channel: channel_id }, page: userIds, limit, cursor };
    return listed("members", await readPages(api, listing, signal));
  },

  async fetch_messages(api, { channel_id, before, after, limit, cursor }, signal) {
    // Given `oldest` alone, Slack would start from that end, and its pages would not join up in order.
    const args = { channel: channel_id, oldest: after, latest: before ?? (after && "9999999999") };
    const listing = { method: "conversations.history", args, page: messages, limit, cursor };

    return listed("messages", await readPages(api, listing, signal));
  },

  async fetch_replies(api, { channel_id, ts, before, after, limit, cursor }, signal) {
    let parent: z.output<typeof message> | undefined;

    // Slack may put the thread's first message at the top of every page.
    const page = messages.transform((all) => {
      parent ??= all.find((each) => each.ts === ts);
      return all.filter((each) => each.ts !== ts);
    });
    const args = { channel: channel_id, ts, oldest: after, latest: before };
    const replies = await readPages(api, { method: "conversations.replies", args, page, limit, cursor }, signal);

    return { parent, ...listed("messages", replies) };
  },

  async list_users(api, { limit, cursor }, signal) {
    return listed(
      "users",
      await readPages(api, { method: "users.list", args: {}, page: users, limit, cursor }, signal),
    );
  },

  /** Bots have no search, so this reads the directory. */
  async search_users(api, { query, limit, cursor }, signal) {
    const wanted = query.replace(/^@/, "").toLowerCase();
    const page = users.transform((all) =>
      all.filter(({ username, real_name, display_name, email, deleted }) =>
        !deleted && [username, real_name, display_name, email].some((name) => name?.toLowerCase().includes(wanted))
      )
    );

    const listing = { method: "users.list", args: {}, page, limit, cursor, isFiltered: true };
    return listed("users", await readPages(api, listing, signal));
  },

  async user_info(api, { user_id }, signal) {
    return (await api.call("users.info", { user: user_id }, z.object({ user }), signal)).user;
  },

  async list_pins(api, { channel_id }, signal) {
    const pins = z.object({ items: z.array(z.object({ message: message.optional() })) });
    const { items } = await api.call("pins.list", { channel: channel_id }, pins, signal);

    return listed("pinned_messages", { items: items.flatMap((item) => item.message ?? []) });
  },
} satisfies Partial<Handlers>;

function listed<Item>(name: string, { items, cursor, interruption }: Pages<Item>) {
  return {
    [name]: items,
    count: items.length,
    next: cursor ? { cursor } : null,
    ...interruption && { warning: `There is more. ${interruption.message}` },
  };
}
