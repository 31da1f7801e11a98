import { z } from "zod";
import {
  escapeEntities,
  type Pages,
  readPages,
  SlackApi,
  type SlackArguments,
  slackErrorIn,
} from "../../backends/messaging/slack/api.ts";
import { channel, channelIdOf, listChannels } from "../../backends/messaging/slack/channels.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { ActionHandlers } from "../../runtime/tool/action_table.ts";
import { message, user } from "./records.ts";
import { ACTIONS, type Arguments, type slackResult } from "./schemas.ts";

const messages = z.object({ messages: z.array(message) }).transform(({ messages }) => messages);
const users = z.object({ members: z.array(user) }).transform(({ members }) => members);
const userIds = z.object({ members: z.array(z.string()) }).transform(({ members }) => members);

/** The errors with which Slack says that a change has already been made. */
const NO_CHANGE_ERRORS = ["already_pinned", "no_pin", "not_pinned", "already_reacted", "no_reaction"];

type Handlers = ActionHandlers<Arguments, typeof ACTIONS, SlackApi, z.input<typeof slackResult>>;

const handlers: Handlers = {
  async list_channels(api, { limit, cursor }, signal) {
    return listResult("channels", await listChannels(api, { limit, cursor }, signal));
  },

  async channel_info(api, { channel_id }, signal) {
    const args = { channel: channel_id, include_num_members: true };
    return (await api.call("conversations.info", args, z.object({ channel }), signal)).channel;
  },

  async list_members(api, { channel_id, limit, cursor }, signal) {
    const listing = { method: "conversations.members", args: { channel: channel_id }, page: userIds, limit, cursor };
    return listResult("members", await readPages(api, listing, signal));
  },

  async fetch_messages(api, { channel_id, before, after, limit, cursor }, signal) {
    // Given only `oldest`, Slack would page from the oldest end, and the pages would be out of order.
    const args = { channel: channel_id, oldest: after, latest: before ?? (after && "9999999999") };
    const listing = { method: "conversations.history", args, page: messages, limit, cursor };

    return listResult("messages", await readPages(api, listing, signal));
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

    return { parent, ...listResult("messages", replies) };
  },

  async list_users(api, { limit, cursor }, signal) {
    return listResult(
      "users",
      await readPages(api, { method: "users.list", args: {}, page: users, limit, cursor }, signal),
    );
  },

  /** Bots cannot search, so this filters the full list of users. */
  async search_users(api, { query, limit, cursor }, signal) {
    const wanted = query.replace(/^@/, "").toLowerCase();
    const page = users.transform((all) =>
      all.filter(({ username, real_name, display_name, email, deleted }) =>
        !deleted && [username, real_name, display_name, email].some((name) => name?.toLowerCase().includes(wanted))
      )
    );

    const listing = { method: "users.list", args: {}, page, limit, cursor, isFiltered: true };
    return listResult("users", await readPages(api, listing, signal));
  },

  async user_info(api, { user_id }, signal) {
    return (await api.call("users.info", { user: user_id }, z.object({ user }), signal)).user;
  },

  async list_pins(api, { channel_id }, signal) {
    const pins = z.object({ items: z.array(z.object({ message: message.optional() })) });
    const { items } = await api.call("pins.list", { channel: channel_id }, pins, signal);

    return listResult("pinned_messages", { items: items.flatMap((item) => item.message ?? []) });
  },

  pin_message: (api, { channel_id, ts }, signal) =>
    change(api, "pins.add", { channel: channel_id, timestamp: ts }, signal),

  unpin_message: (api, { channel_id, ts }, signal) =>
    change(api, "pins.remove", { channel: channel_id, timestamp: ts }, signal),

  add_reaction: (api, args, signal) => change(api, "reactions.add", reactionArguments(args), signal),

  remove_reaction: (api, args, signal) => change(api, "reactions.remove", reactionArguments(args), signal),

  set_topic: (api, { channel_id, topic }, signal) =>
    change(api, "conversations.setTopic", { channel: channel_id, topic: escapeEntities(topic) }, signal),

  join_channel: (api, { channel_id }, signal) => change(api, "conversations.join", { channel: channel_id }, signal),
};

function listResult<Item>(name: string, { items, cursor, interruption }: Pages<Item>) {
  return {
    [name]: items,
    count: items.length,
    next: cursor ? { cursor } : null,
    ...interruption && { warning: `There is more. ${interruption.message}` },
  };
}

function reactionArguments(
  { channel_id, ts, emoji }: { channel_id: string; ts: string; emoji: string },
): SlackArguments {
  return { channel: channel_id, timestamp: ts, name: emoji.replace(/^:|:$/g, "") };
}

async function change(api: SlackApi, method: string, args: SlackArguments, signal: AbortSignal) {
  try {
    await api.call(method, args, z.unknown(), signal);
    return { success: true };
  } catch (error) {
    const code = slackErrorIn(error) ?? "";
    if (!NO_CHANGE_ERRORS.includes(code)) throw error;
    return { success: true, warning: `Nothing changed: ${code}.` };
  }
}

/** Resolves a channel's name to its id, and runs the action. */
export async function runAction(env: Environment, args: Arguments & { action: keyof Handlers }, signal: AbortSignal) {
  const api = new SlackApi(env);

  const needsChannel = ACTIONS[args.action].needs.some((name) => name === "channel_id");
  const channel_id = needsChannel && args.channel_id ? await channelIdOf(api, args.channel_id, signal) : undefined;

  return handlers[args.action](api, { ...args, channel_id } as Required<Arguments>, signal);
}
