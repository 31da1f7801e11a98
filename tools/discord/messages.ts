import { z } from "zod";
import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import { snowflake } from "../../backends/messaging/discord/snowflake.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { user } from "./members.ts";

/** GATEWAY_MESSAGE_CONTENT, and its _LIMITED form for bots in fewer than 100 servers. */
const CONTENT_INTENT = 1 << 18 | 1 << 19;

const READ_PERMISSIONS = "the View Channel and Read Message History permissions in that channel";

const embed = z.object({
  title: z.string(),
  description: z.string(),
  url: z.string(),
  fields: z.array(z.object({ name: z.string(), value: z.string() })),
}).partial();

const reaction = z.object({ emoji: z.object({ name: z.string().nullable() }), count: z.number() });

/** Parses a Discord message into the shape that the tools return. */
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

/** If the bot lacks the Message Content intent, Discord reports no error and sends the messages blank. */
async function blankContentWarning(api: DiscordApi, messages: Message[], signal: AbortSignal) {
  const isBlank = ({ content, attachments, embeds }: Message) => !content && attachments.length + embeds.length === 0;
  if (!messages.some(isBlank)) return {};

  const application = await api.json({ path: "/applications/@me", signal }, z.object({ flags: z.number() }))
    .catch(() => signal.throwIfAborted());
  if (!application || application.flags & CONTENT_INTENT) return {};

  return {
    warning: "Messages are blank because the bot lacks the Message Content intent (Developer Portal, under Bot).",
  };
}

const PAGE_SIZE = 100;

const EMPTY_CHANNEL_WARNING = "The channel is empty, or the bot lacks the Read Message History permission there.";

interface Range {
  before?: string;
  after?: string;
  around?: string;
  limit: number;
}

type ReadPage = (query: Range) => Promise<Message[]>;

/** A channel's messages, newest first: the latest ones, or, if only `after` is given, those that follow it. */
export async function fetchMessages(
  api: DiscordApi,
  { channel_id, limit = 50, before, after, around }: Partial<Range> & { channel_id: string },
  signal: AbortSignal,
) {
  const readPage: ReadPage = async (query) => {
    const request = {
      path: `/channels/${channel_id}/messages`,
      query: { ...query },
      requires: READ_PERMISSIONS,
      signal,
    };
    return (await api.json(request, z.array(message))).sort((a, b) => Number(BigInt(b.id) - BigInt(a.id)));
  };

  const { messages, next } = await readRange(readPage, { limit, before, after, around });
  const isEmpty = messages.length === 0 && !(before ?? after ?? around);
  const warning = isEmpty ? { warning: EMPTY_CHANNEL_WARNING } : await blankContentWarning(api, messages, signal);

  return { messages, count: messages.length, next, ...warning };
}

async function readRange(readPage: ReadPage, range: Range) {
  const { before, after, around, limit } = range;
  if (around === undefined) return after && !before ? readForward(readPage, range) : readBackward(readPage, range);

  if (before || after || limit > PAGE_SIZE) {
    throw new ToolError("invalid_arguments", `around takes no before or after, and a limit of ${PAGE_SIZE} at most.`);
  }
  return { messages: await readPage({ around, limit }), next: null };
}

/** Discord accepts only one of `before` and `after`, so `after` is applied here. */
async function readBackward(readPage: ReadPage, { before, after = "0", limit }: Range) {
  const messages: Message[] = [];

  while (messages.length < limit) {
    const size = Math.min(limit - messages.length, PAGE_SIZE);
    const page = (await readPage({ before, limit: size })).filter(({ id }) => BigInt(id) > BigInt(after));

    messages.push(...page.slice(0, size));
    if (page.length < size) return { messages, next: null };
    before = messages.at(-1)?.id;
  }
  return { messages, next: { before } };
}

async function readForward(readPage: ReadPage, { after, limit }: Range) {
  const messages: Message[] = [];

  while (messages.length < limit) {
    const size = Math.min(limit - messages.length, PAGE_SIZE);
    const page = await readPage({ after, limit: size });

    messages.unshift(...page.slice(-size));
    if (page.length < size) return { messages, next: null };
    after = messages[0]?.id;
  }
  return { messages, next: { after } };
}

/** A channel holds 250 pins, and a page 50. */
const MAX_PAGES = 20;

const pinsPage = z.object({ items: z.array(z.object({ pinned_at: z.string(), message })), has_more: z.boolean() });

/** A channel's pinned messages, the last pinned first. `before` is the id of one of them. */
export async function listPins(
  api: DiscordApi,
  { channel_id, limit = Infinity, before }: { channel_id: string; limit?: number; before?: string },
  signal: AbortSignal,
) {
  const all = await allPins(api, channel_id, signal);

  const start = all.findIndex(({ id }) => id === before) + 1;
  if (before && start === 0) {
    throw new ToolError("not_found", `Message ${before} is not pinned there. Leave out before.`);
  }

  const pins = all.slice(start, start + limit);
  return {
    pinned_messages: pins.map(({ id, content, author, timestamp }) => ({
      id,
      content,
      author: author.username,
      timestamp,
    })),
    count: pins.length,
    next: start + limit < all.length ? { before: pins.at(-1)?.id } : null,
    ...await blankContentWarning(api, pins, signal),
  };
}

async function allPins(api: DiscordApi, channelId: string, signal: AbortSignal) {
  const path = `/channels/${channelId}/messages/pins`;
  const pins: z.output<typeof pinsPage>["items"] = [];

  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const query = { before: pins.at(-1)?.pinned_at };
    const { items, has_more } = await api.json({ path, query, requires: READ_PERMISSIONS, signal }, pinsPage);

    pins.push(...items);
    if (!has_more || items.length === 0) break;
  }
  return pins.map((pin) => pin.message);
}
