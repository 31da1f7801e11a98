import { z } from "zod";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { nearest } from "../../../runtime/lib/nearest.ts";
import { type Listing, type Pages, readPages, type SlackApi, slackErrorIn, unescapeEntities } from "./api.ts";

const flag = z.boolean().default(false);
const note = z.object({ value: z.string() }).transform(({ value }) => unescapeEntities(value)).default("");

export const channel = z.object({
  id: z.string(),
  name: z.string().nullable().default(null),
  topic: note,
  purpose: note,
  is_private: flag,
  is_archived: flag,
  is_member: flag,
  num_members: z.number().nullable().default(null),
});

type Channel = z.output<typeof channel>;

/** The unarchived channels that the bot can see. An app without the scope `groups:read` gets only the public ones. */
export async function listChannels(
  api: SlackApi,
  range: Pick<Listing<Channel>, "limit" | "cursor" | "until">,
  signal: AbortSignal,
): Promise<Pages<Channel>> {
  const page = z.object({ channels: z.array(channel) }).transform(({ channels }) => channels);
  const read = (types: string) =>
    readPages(api, { method: "conversations.list", args: { types, exclude_archived: true }, page, ...range }, signal);

  try {
    return await read("public_channel,private_channel");
  } catch (error) {
    if (slackErrorIn(error) !== "missing_scope") throw error;
    return await read("public_channel");
  }
}

/** The id of a channel that is given by its id, or by its name with or without the `#`. */
export async function channelIdOf(api: SlackApi, given: string, signal: AbortSignal): Promise<string> {
  // Ids are in capitals, and names never are.
  if (/^[CDGUW][A-Z\d]{2,20}$/.test(given)) return given;

  const wanted = given.replace(/^#/, "").toLowerCase();
  const until = ({ name }: Channel) => name === wanted;
  const { items, interruption } = await listChannels(api, { limit: Infinity, until }, signal);

  const found = items.find(until);
  if (found) return found.id;
  if (interruption) throw interruption;

  const near = nearest(wanted, items.flatMap(({ name }) => name ?? []), 3).map((name) => `#${name}`);
  throw new ToolError(
    "not_found",
    `The bot sees no Slack channel #${wanted}. ${near.length > 0 ? `The nearest are: ${near.join(", ")}. ` : ""}` +
      "For a private one, invite the bot and give the app the scope groups:read.",
  );
}
