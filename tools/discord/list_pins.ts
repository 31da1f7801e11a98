import { z } from "zod";
import type { DiscordApi } from "../../backends/messaging/discord/api.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { message, READING, warnOfBlanks } from "./message.ts";

/** A channel holds 250 pins, and a page 50. */
const MAX_PAGES = 20;

const page = z.object({ items: z.array(z.object({ pinned_at: z.string(), message })), has_more: z.boolean() });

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
    ...await warnOfBlanks(api, pins, signal),
  };
}

async function allPins(api: DiscordApi, channelId: string, signal: AbortSignal) {
  const path = `/channels/${channelId}/messages/pins`;
  const pins: z.output<typeof page>["items"] = [];

  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const query = { before: pins.at(-1)?.pinned_at };
    const { items, has_more } = await api.json({ path, query, requires: READING, signal }, page);

    pins.push(...items);
    if (!has_more || items.length === 0) break;
  }
  return pins.map((pin) => pin.message);
}
