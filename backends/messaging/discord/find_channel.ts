import pLimit from "p-limit";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { nearest } from "../../../runtime/lib/nearest.ts";
import type { DiscordApi } from "./api.ts";
import { listChannels, listGuilds } from "./guilds.ts";

const MAX_GUILDS = 200;

/** Discord allows a bot 50 requests a second in all. */
const AT_ONCE = 4;

const WRITABLE = ["text", "announcement", "forum", "media"];

/** The channels that take messages, named as `Server/#channel`. */
export async function namedChannels(api: DiscordApi, signal: AbortSignal): Promise<{ id: string; name: string }[]> {
  const guilds = await listGuilds(api, { limit: MAX_GUILDS }, signal);

  const lists = await pLimit(AT_ONCE).map(guilds, async (guild) => {
    const channels = (await listChannels(api, guild.id, signal)).filter(({ type }) => WRITABLE.includes(type));
    return channels.map(({ id, name }) => ({ id, name: `${guild.name}/#${name}` }));
  });
  return lists.flat();
}

/** The id of a channel that is given by its id, as `#channel` or as `Server/#channel`. The `#` may be left out. */
export async function findChannel(api: DiscordApi, given: string, signal: AbortSignal): Promise<string> {
  if (/^\d{1,20}$/.test(given)) return given;

  const wanted = given.toLowerCase().replace(/#?([^/]*)$/, "#$1");
  const channels = await namedChannels(api, signal);
  const found = channels.filter(({ name }) =>
    wanted.includes("/") ? name.toLowerCase() === wanted : name.toLowerCase().endsWith(`/${wanted}`)
  );
  if (found.length === 1) return found[0]!.id;

  if (found.length > 1) {
    const choices = found.map(({ id, name }) => `${id} (${name})`).join(", ");
    throw new ToolError("invalid_arguments", `Several Discord channels are named ${given}. Give one of: ${choices}.`);
  }

  const near = nearest(wanted, new Set(channels.map(({ name }) => name.slice(name.lastIndexOf("/#") + 1))));
  const advice = near.length > 0 ? `The nearest are: ${near.join(", ")}.` : "Invite it to a server.";
  throw new ToolError("not_found", `The bot sees no Discord channel ${given}. ${advice}`);
}
