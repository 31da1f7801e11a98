import { z } from "zod";
import { snowflake } from "../../backends/messaging/discord/snowflake.ts";
import { type ActionTable, optionalOrEmpty } from "../../runtime/tool/action_table.ts";

const id = optionalOrEmpty(snowflake);

const shared = {
  guild_id: id.describe("A server."),
  channel_id: id.describe("A channel or a thread."),
  message_id: id,
  limit: z.int().min(1).max(1000).optional(),
  before: id,
  after: id,
};

export const memberArguments = {
  ...shared,
  around: id.describe("Fetch up to 100 messages on both sides of this one."),
  query: optionalOrEmpty(z.string().trim().min(1).max(100)).describe("The start of a username or nickname."),
  name: optionalOrEmpty(z.string().trim().min(1).max(100)),
  auto_archive_duration: z.int().min(60).max(10080).pipe(z.literal([60, 1440, 4320, 10080])).default(1440)
    .describe("Idle minutes: 60, 1440, 4320 or 10080."),
};

export const adminArguments = { ...shared, user_id: id, role_id: id };

export type MemberArguments = z.output<z.ZodObject<typeof memberArguments>>;
export type AdminArguments = z.output<z.ZodObject<typeof adminArguments>>;

export const MEMBER_ACTIONS = {
  fetch_messages: { needs: ["channel_id"] },
  search_members: { needs: ["guild_id", "query"] },
  create_thread: { needs: ["channel_id", "name"], writes: true },
} as const satisfies ActionTable<MemberArguments>;

export const ADMIN_ACTIONS = {
  list_guilds: { needs: [] },
  server_info: { needs: ["guild_id"] },
  list_channels: { needs: ["guild_id"] },
  channel_info: { needs: ["channel_id"] },
  list_roles: { needs: ["guild_id"] },
  member_info: { needs: ["guild_id", "user_id"] },
  list_pins: { needs: ["channel_id"] },
  pin_message: { needs: ["channel_id", "message_id"], writes: true },
  unpin_message: { needs: ["channel_id", "message_id"], writes: true },
  delete_message: { needs: ["channel_id", "message_id"], writes: true },
  add_role: { needs: ["guild_id", "user_id", "role_id"], writes: true },
  remove_role: { needs: ["guild_id", "user_id", "role_id"], writes: true },
} as const satisfies ActionTable<AdminArguments>;

const records = z.array(z.record(z.string(), z.unknown()));

const listing = {
  count: z.int(),
  next: z.object({ before: z.string(), after: z.string() }).partial().nullable()
    .describe("The arguments to add to read on, or null at the end."),
  warning: z.string(),
  success: z.boolean(),
};

export const memberResult = z.object({
  messages: records.describe("Newest first: id, content, author, timestamp, attachments, reactions, pinned."),
  members: records.describe("user_id, username, display_name, nickname, bot, roles."),
  thread_id: z.string(),
  name: z.string(),
  ...listing,
}).partial();

export const adminResult = z.looseObject({
  guilds: records,
  channel_groups: records.describe("category, channels."),
  total_channels: z.int(),
  pinned_messages: records,
  message: z.string(),
  ...listing,
}).partial();
