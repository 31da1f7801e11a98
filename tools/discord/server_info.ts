import { z } from "zod";
import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import { listChannels } from "../../backends/messaging/discord/guilds.ts";

const text = z.string().nullable().default(null);
const number = z.number().nullable().default(null);
const flag = z.boolean().default(false);

const server = z.object({
  id: z.string(),
  name: z.string(),
  description: text,
  icon: text,
  owner_id: text,
  approximate_member_count: number,
  approximate_presence_count: number,
  features: z.array(z.string()).default([]),
  premium_tier: number,
  premium_subscription_count: number,
  verification_level: number,
});

const role = z.object({
  id: z.string(),
  name: z.string(),
  color: number.transform((color) => color ? `#${color.toString(16).padStart(6, "0")}` : null),
  position: z.number().default(0),
  mentionable: flag,
  managed: flag,
  member_count: number,
  hoist: flag,
});

interface Server {
  guild_id: string;
}

export async function describeServer(api: DiscordApi, { guild_id }: Server, signal: AbortSignal) {
  const request = { path: `/guilds/${guild_id}`, query: { with_counts: true }, signal };
  const { approximate_member_count, approximate_presence_count, ...rest } = await api.json(request, server);

  return { ...rest, member_count: approximate_member_count, online_count: approximate_presence_count };
}

/** Groups the channels by category. Channels without a category come first. */
export async function describeChannels(api: DiscordApi, { guild_id }: Server, signal: AbortSignal) {
  const all = await listChannels(api, guild_id, signal);
  const categories = all.filter(({ type }) => type === "category");
  const channels = all.filter(({ type }) => type !== "category");

  const byCategory = Map.groupBy(channels, ({ parent_id }) => categories.find(({ id }) => id === parent_id));
  const groups = (byCategory.has(undefined) ? [undefined, ...categories] : categories).map((category) => ({
    category: category ? { id: category.id, name: category.name } : null,
    channels: (byCategory.get(category) ?? [])
      .map(({ id, name, type, position, topic, nsfw }) => ({ id, name, type, position, topic, nsfw })),
  }));

  return { channel_groups: groups, total_channels: channels.length };
}

/** Lists the roles, highest rank first. */
export async function describeRoles(api: DiscordApi, { guild_id }: Server, signal: AbortSignal) {
  const roles = await api.json({ path: `/guilds/${guild_id}/roles`, signal }, z.array(role));
  return { roles: roles.sort((a, b) => b.position - a.position), count: roles.length };
}
