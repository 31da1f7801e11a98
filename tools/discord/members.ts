import { z } from "zod";

const text = z.string().nullable().default(null);

export const user = z.object({
  id: z.string(),
  username: z.string(),
  global_name: text,
  bot: z.boolean().default(false),
});

export const member = z.object({
  user: user.extend({ avatar: text }),
  nick: text,
  roles: z.array(z.string()).default([]),
  joined_at: text,
  premium_since: text,
});

export const MEMBERS_INTENT =
  "to be in that server, and perhaps the Server Members intent (Developer Portal, under Bot)";

export function describeMember({ user, nick, roles }: z.output<typeof member>) {
  return {
    user_id: user.id,
    username: user.username,
    display_name: user.global_name,
    nickname: nick,
    bot: user.bot,
    roles,
  };
}
