import { z } from "zod";
import type { DiscordApi } from "./api.ts";
import { snowflake } from "./snowflake.ts";

const PAGE_SIZE = 200;

const CHANNEL_TYPES: Readonly<Record<number, string>> = {
  0: "text",
  1: "dm",
  2: "voice",
  3: "group_dm",
  4: "category",
  5: "announcement",
  10: "announcement_thread",
  11: "public_thread",
  12: "private_thread",
  13: "stage",
  15: "forum",
  16: "media",
};

const text = z.string().nullable().default(null);

const guild = z.object({
  id: snowflake,
  name: z.string(),
  icon: text,
  owner: z.boolean().default(false),
  permissions: text,
});

export const channel = z.object({
  id: snowflake,
  name: text,
  type: z.number().transform((type) => CHANNEL_TYPES[type] ?? `unknown(${type})`),
  guild_id: text,
  topic: text,
  nsfw: z.boolean().default(false),
  position: z.number().nullable().default(null),
  parent_id: text,
  rate_limit_per_user: z.number().default(0),
  last_message_id: text,
});

/** The servers that the bot is in, in the order of their ids. */
export async function listGuilds(
  api: DiscordApi,
  { limit, after }: { limit: number; after?: string },
  signal: AbortSignal,
) {
  const guilds: z.output<typeof guild>[] = [];

  while (guilds.length < limit) {
    const query = { limit: Math.min(limit - guilds.length, PAGE_SIZE), after: guilds.at(-1)?.id ?? after };
    const page = await api.json({ path: "/users/@me/guilds", query, signal }, z.array(guild));

    guilds.push(...page);
    if (page.length < query.limit) break;
  }
  return guilds.slice(0, limit);
}

/** A server's channels and categories, each kind in the order of its sidebar. Threads are not among them. */
export async function listChannels(api: DiscordApi, guildId: string, signal: AbortSignal) {
  const channels = await api.json({ path: `/guilds/${guildId}/channels`, signal }, z.array(channel));
  return channels.sort((a, b) => (a.position ?? 0) - (b.position ?? 0));
}
