import { z } from "zod";
import {
  escapeEntities,
  type SlackApi,
  type SlackArguments,
  slackErrorIn,
} from "../../backends/messaging/slack/api.ts";
import type { Handlers } from "./run_action.ts";

/** Slack's refusals to do what is done already. */
const ALREADY_SO = ["already_pinned", "no_pin", "not_pinned", "already_reacted", "no_reaction"];

export const writingActions = {
  pin_message: (api, { channel_id, ts }, signal) =>
    change(api, "pins.add", { channel: channel_id, timestamp: ts }, signal),

  unpin_message: (api, { channel_id, ts }, signal) =>
    change(api, "pins.remove", { channel: channel_id, timestamp: ts }, signal),

  add_reaction: (api, args, signal) => change(api, "reactions.add", reactionOf(args), signal),

  remove_reaction: (api, args, signal) => change(api, "reactions.remove", reactionOf(args), signal),

  set_topic: (api, { channel_id, topic }, signal) =>
    change(api, "conversations.setTopic", { channel: channel_id, topic: escapeEntities(topic) }, signal),

  join_channel: (api, { channel_id }, signal) => change(api, "conversations.join", { channel: channel_id }, signal),
} satisfies Partial<Handlers>;

function reactionOf({ channel_id, ts, emoji }: { channel_id: string; ts: string; emoji: string }): SlackArguments {
  return { channel: channel_id, timestamp: ts, name: emoji.replace(/^:|:$/g, "") };
}

async function change(api: SlackApi, method: string, args: SlackArguments, signal: AbortSignal) {
  try {
    await api.call(method, args, z.unknown(), signal);
    return { success: true };
  } catch (error) {
    const refusal = slackErrorIn(error) ?? "";
    if (!ALREADY_SO.includes(refusal)) throw error;
    return { success: true, warning: `Nothing changed: ${refusal}.` };
  }
}
