import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { fromActionTable } from "../../runtime/tool/action_table.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import {
  ADMIN_ACTIONS,
  adminArguments,
  adminResult,
  MEMBER_ACTIONS,
  memberArguments,
  memberResult,
} from "./schemas.ts";

const ALIASES = { server_id: "guild_id", channel: "channel_id" };

interface Deps {
  env: Environment;
}

/** The `discord` toolset: what any member of a server may do. */
export function discordTools({ env }: Deps): Tool[] {
  const { unavailable, api } = lazyBot(env);
  const summary = "Read Discord channels, find members, and start a thread (from message_id, if given). " +
    "before and after are message ids; limit is 50 by default. To post, use send_message.";

  return [defineTool({
    name: "discord",
    ...fromActionTable(summary, memberArguments, MEMBER_ACTIONS),
    output: memberResult,
    aliases: { ...ALIASES, user_id: null, role_id: null },
    unavailable,
    textForPeople: () => ["name"],

    async run(args, { signal }) {
      const { memberActions } = await import("./actions.ts");
      return memberActions[args.action](await api(), args as Required<typeof args>, signal);
    },
  })];
}

export function discordAdminTools({ env }: Deps): Tool[] {
  const { unavailable, api } = lazyBot(env);
  const summary = "Inspect and moderate Discord servers. list_guilds and list_channels give the ids.";

  return [defineTool({
    name: "discord_admin",
    ...fromActionTable(summary, adminArguments, ADMIN_ACTIONS),
    output: adminResult,
    aliases: { ...ALIASES, query: null, name: null, around: null, auto_archive_duration: null },
    unavailable,

    async run(args, { signal }) {
      const { adminActions } = await import("./actions.ts");
      return adminActions[args.action](await api(), args as Required<typeof args>, signal);
    },
  })];
}

function lazyBot(env: Environment) {
  let api: Promise<DiscordApi> | undefined;

  return {
    unavailable: env.DISCORD_BOT_TOKEN?.trim() ? undefined : "Set DISCORD_BOT_TOKEN to the token of a Discord bot.",
    api: () => api ??= import("../../backends/messaging/discord/api.ts").then(({ DiscordApi }) => new DiscordApi(env)),
  };
}
