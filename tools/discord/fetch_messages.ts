import { z } from "zod";
import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { type Message, message, READING, warnOfBlanks } from "./message.ts";

const PAGE_SIZE = 100;

const MAY_BE_HIDDEN = "The channel is empty, or the bot lacks the Read Message History permission there.";

interface Range {
  before?: string;
  after?: string;
  around?: string;
  limit: number;
}

type ReadPage = (query: Range) => Promise<Message[]>;

/** A channel's messages, newest first. With `after` alone they are those that follow it, and otherwise the latest. */
export async function fetchMessages(
  api: DiscordApi,
  { channel_id, limit = 50, before, after, around }: Partial<Range> & { channel_id: string },
  signal: AbortSignal,
) {
  const readPage: ReadPage = async (query) => {
    const request = { path: `/channels/${channel_id}/messages`, query: { ...query }, requires: READING, signal };
    return (await api.json(request, z.array(message))).sort((a, b) => Number(BigInt(b.id) - BigInt(a.id)));
  };

  const { messages, next } = await readRange(readPage, { limit, before, after, around });
  const isEmpty = messages.length === 0 && !(before ?? after ?? around);
  const warning = isEmpty ? { warning: MAY_BE_HIDDEN } : await warnOfBlanks(api, messages, signal);

  return { messages, count: messages.length, next, ...warning };
}

async function readRange(readPage: ReadPage, range: Range) {
  const { before, after, around, limit } = range;
  if (around === undefined) return after && !before ? readForward(readPage, range) : readBack(readPage, range);

  if (before || after || limit > PAGE_SIZE) {
    throw new ToolError("invalid_arguments", `around takes no before or after, and a limit of ${PAGE_SIZE} at most.`);
  }
  return { messages: await readPage({ around, limit }), next: null };
}

/** Discord takes one anchor at a time, so `after` is applied here. */
async function readBack(readPage: ReadPage, { before, after = "0", limit }: Range) {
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
