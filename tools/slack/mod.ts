import type { Environment } from "../../runtime/lib/environment.ts";
import { fromActionTable } from "../../runtime/tool/action_table.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { ACTIONS, slackArguments, slackResult } from "./schemas.ts";

const SUMMARY = "Read a Slack workspace, and react, pin and set topics in it. To post, use send_message.";

export function slackTools({ env }: { env: Environment }): Tool[] {
  return [defineTool({
    name: "slack",
    ...fromActionTable(SUMMARY, slackArguments, ACTIONS),
    output: slackResult,
    // Slack's own spellings, and those of the Discord tools.
    aliases: {
      channel: "channel_id",
      user: "user_id",
      message_id: "ts",
      thread_ts: "ts",
      timestamp: "ts",
      name: "emoji",
      oldest: "after",
      latest: "before",
    },
    unavailable: env.SLACK_BOT_TOKEN?.trim() ? undefined : "Set SLACK_BOT_TOKEN to the bot token of a Slack app.",
    textForPeople: () => ["topic"],

    async run(args, { signal }) {
      const { runAction } = await import("./actions.ts");
      return runAction(env, args, signal);
    },
  })];
}
