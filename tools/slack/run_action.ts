import type { z } from "zod";
import { SlackApi } from "../../backends/messaging/slack/api.ts";
import { channelIdOf } from "../../backends/messaging/slack/channels.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { ActionHandlers } from "../../runtime/tool/action_table.ts";
import { readingActions } from "./reading_actions.ts";
import { ACTIONS, type Arguments, type slackResult } from "./schemas.ts";
import { writingActions } from "./writing_actions.ts";

export type Handlers = ActionHandlers<Arguments, typeof ACTIONS, SlackApi, z.input<typeof slackResult>>;

const handlers: Handlers = { ...readingActions, ...writingActions };

/** Runs an action, once the name of its channel has been turned into an id. */
export async function runAction(env: Environment, args: Arguments & { action: keyof Handlers }, signal: AbortSignal) {
  const api = new SlackApi(env);

  const needsChannel = ACTIONS[args.action].needs.some((name) => name === "channel_id");
  const channel_id = needsChannel && args.channel_id ? await channelIdOf(api, args.channel_id, signal) : undefined;

  return handlers[args.action](api, { ...args, channel_id } as Required<Arguments>, signal);
}
