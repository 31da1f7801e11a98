import type { SpotifyApi } from "./client/spotify_api.ts";
import { playableUri } from "./client/spotify_uri.ts";
import { commandPlayer } from "./devices.ts";
import type { Arguments } from "./input_schemas.ts";
import { spotifyObjects } from "./result_schemas.ts";

const { queue } = spotifyObjects();

const PATH = "/me/player/queue";

export async function playQueue(api: SpotifyApi, args: Arguments<"queue">) {
  const { action, device_id } = args;
  if (action === "get") return await api.get(PATH, {}, queue.optional()) ?? { currently_playing: null, queue: [] };

  const uri = playableUri(args.uri, "uri");
  await commandPlayer(api, "POST", PATH, { query: { uri, device_id } });
  return { success: true, action, uri };
}
