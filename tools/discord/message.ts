import { z } from "zod";
import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import { snowflake } from "../../backends/messaging/discord/snowflake.ts";
import { user } from "./people.ts";

/** GATEWAY_MESSAGE_CONTENT, and its _LIMITED form for bots in fewer than 100 servers. */
const CONTENT_INTENT = 1 << 18 | 1 << 19;

export const READING = "the View Channel and Read Message History permissions in that channel";

const embed = z.object({
  title: z.string(),
  description: z.string(),
  url: z.string(),
  fields: z.array(z.object({ name: z.string(), value: z.string() })),
}).partial();

const reaction = z.object({ emoji: z.object({ name: z.string().nullable() }), count: z.number() });

/** Reads one of Discord's messages into the form that the tools give. */
export const message = z.object({
  id: snowflake,
  content: z.string().default(""),
  author: user.transform(({ id, username, global_name, bot }) => ({ id, username, display_name: global_name, bot })),
  timestamp: z.string(),
  edited_timestamp: z.string().nullable().default(null),
  attachments: z.array(z.object({ filename: z.string(), url: z.string(), size: z.number() })).default([]),
  embeds: z.array(embed).default([]),
  reactions: z.array(reaction.transform(({ emoji, count }) => ({ emoji: emoji.name, count }))).default([]),
  pinned: z.boolean().default(false),
});

export type Message = z.output<typeof message>;

/** Without the Message Content intent Discord refuses nothing: it sends the messages blank. */
export async function warnOfBlanks(api: DiscordApi, messages: Message[], signal: AbortSignal) {
  const isBlank = ({ content, attachments, embeds }: Message) => !content && attachments.length + embeds.length === 0;
  if (!messages.some(isBlank)) return {};

  const application = await api.json({ path: "/applications/@me", signal }, z.object({ flags: z.number() }))
    .catch(() => signal.throwIfAborted());
  if (!application || application.flags & CONTENT_INTENT) return {};

  return {
    warning: "Messages are blank because the bot lacks the Message Content intent (Developer Portal, under Bot).",
  };
}
