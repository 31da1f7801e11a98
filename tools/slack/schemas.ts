import { z } from "zod";
import { type ActionTable, optionalOrEmpty } from "../../runtime/tool/action_table.ts";

const TS = /^\d{1,11}(\.\d{1,6})?$/;

/** A number holds all six decimals of a `ts`, but its trailing zeros must be restored. */
const fromNumber = (given: unknown) => typeof given === "number" ? given.toFixed(6) : given;

const ts = z.preprocess(fromNumber, z.string().regex(TS, `Give a message's ts, such as "1712345678.000100"`));

const timeBound = z.preprocess(
  fromNumber,
  z.string().transform(toSeconds).pipe(z.string().regex(TS, "Give a message's ts, Unix seconds or an ISO date")),
);

export const slackArguments = {
  channel_id: optionalOrEmpty(z.string().trim().regex(/^#?[^\s#,<>]{1,80}$/, "Give a channel's id or #name"))
    .describe("An id or #name."),
  ts: optionalOrEmpty(ts).describe("A message's id. For fetch_replies, that of the thread's first message."),
  user_id: optionalOrEmpty(z.string().regex(/^[UW][A-Z\d]{2,20}$/, "Give a user's id, such as U012AB3CD")),
  query: optionalOrEmpty(z.string().trim().min(1)).describe("Part of a name or an e-mail address."),
  emoji: optionalOrEmpty(z.string().regex(/^:?[^\s:]+(::skin-tone-\d)?:?$/, "Give an emoji's name, such as thumbsup"))
    .describe("A name, such as thumbsup."),
  topic: z.string().max(250).optional(),
  before: optionalOrEmpty(timeBound).describe("A ts or an ISO date."),
  after: optionalOrEmpty(timeBound),
  limit: z.int().min(1).max(1000).default(100),
  cursor: optionalOrEmpty(z.string()),
};

export type Arguments = z.output<z.ZodObject<typeof slackArguments>>;

export const ACTIONS = {
  list_channels: { needs: [] },
  channel_info: { needs: ["channel_id"] },
  list_members: { needs: ["channel_id"] },
  fetch_messages: { needs: ["channel_id"] },
  fetch_replies: { needs: ["channel_id", "ts"] },
  list_users: { needs: [] },
  search_users: { needs: ["query"] },
  user_info: { needs: ["user_id"] },
  list_pins: { needs: ["channel_id"] },
  pin_message: { needs: ["channel_id", "ts"], writes: true },
  unpin_message: { needs: ["channel_id", "ts"], writes: true },
  add_reaction: { needs: ["channel_id", "ts", "emoji"], writes: true },
  remove_reaction: { needs: ["channel_id", "ts", "emoji"], writes: true },
  set_topic: { needs: ["channel_id", "topic"], writes: true },
  join_channel: { needs: ["channel_id"], writes: true },
} as const satisfies ActionTable<Arguments>;

const record = z.record(z.string(), z.unknown());

export const slackResult = z.looseObject({
  channels: z.array(record),
  members: z.array(z.string()).describe("User ids."),
  messages: z.array(record).describe("ts, time, user_id, text, thread_ts, reply_count, reactions, files."),
  parent: record.describe("The message that fetch_replies' messages answer."),
  users: z.array(record),
  pinned_messages: z.array(record),
  count: z.int(),
  next: z.object({ cursor: z.string() }).nullable().describe("The arguments to add to read on, or null at the end."),
  warning: z.string(),
  success: z.boolean(),
}).partial();

/** Converts an ISO date to Unix seconds. A time without a zone is taken as UTC, like a bare date. */
function toSeconds(text: string): string {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return text;
  return (Date.parse(/[T ][\d:.]+$/.test(text) ? `${text}Z` : text) / 1000).toFixed(6);
}
