import { readListing } from "./client/listing.ts";
import type { SpotifyApi } from "./client/spotify_api.ts";
import { referenceTo } from "./client/spotify_uri.ts";
import type { Arguments } from "./input_schemas.ts";
import { spotifyObjects } from "./result_schemas.ts";

const { album, playable } = spotifyObjects();

export async function albums(api: SpotifyApi, { action, album_id, limit, offset, market }: Arguments<"albums">) {
  const path = `/albums/${referenceTo("album", album_id, "album_id").id}`;
  const tracks = () => readListing(api, `${path}/tracks`, { limit, offset, market }, playable);

  if (action === "tracks") return await tracks();
  return { ...await api.get(path, { market }, album), tracks: await tracks() };
}
