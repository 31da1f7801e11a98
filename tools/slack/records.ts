/** Schemas that parse Slack's objects into the shapes that the tool returns. */

import { z } from "zod";
import { unescapeEntities } from "../../backends/messaging/slack/api.ts";

const text = z.string().nullish().transform((given) => given || null);
const flag = z.boolean().default(false);

export const message = z.object({
  ts: z.string().regex(/^\d{1,11}\.\d+$/),
  user: text,
  bot_id: text,
  subtype: text,
  text: z.string().default(""),
  attachments: z.array(z.object({ text, fallback: text })).default([]),
  thread_ts: text,
  reply_count: z.number().default(0),
  reactions: z.array(z.object({ name: z.string(), count: z.number(), users: z.array(z.string()).default([]) }))
    .default([]),
  files: z.array(z.object({ id: z.string(), name: text, size: z.number().nullable().default(null), permalink: text }))
    .default([]),
}).transform(({ ts, user, text, attachments, reactions, ...rest }) => ({
  ts,
  time: new Date(Number(ts) * 1000).toISOString(),
  user_id: user,
  // Many integrations post nothing but attachments.
  text: unescapeEntities(text || attachments.flatMap((each) => each.text ?? each.fallback ?? []).join("\n")),
  reactions: reactions.map(({ name, ...rest }) => ({ emoji: name, ...rest })),
  ...rest,
}));

export const user = z.object({
  id: z.string(),
  name: text,
  profile: z.object({ real_name: text, display_name: text, title: text, email: text }).prefault({}),
  tz: text,
  is_bot: flag,
  is_admin: flag,
  deleted: flag,
}).transform(({ id, name, profile, tz, is_bot, is_admin, deleted }) => ({
  user_id: id,
  username: name,
  ...profile,
  time_zone: tz,
  bot: is_bot,
  admin: is_admin,
  deleted,
}));
