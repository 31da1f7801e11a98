import { inBatches } from "./client/in_batches.ts";
import { readListing } from "./client/listing.ts";
import type { SpotifyApi } from "./client/spotify_api.ts";
import { referenceTo } from "./client/spotify_uri.ts";
import type { Arguments } from "./input_schemas.ts";
import { spotifyObjects } from "./result_schemas.ts";

const { saved } = spotifyObjects();

const BATCH_SIZE = 40;

export async function library(api: SpotifyApi, args: Arguments<"library">) {
  const { kind, action, limit, offset, market } = args;
  if (action === "list") return await readListing(api, `/me/${kind}`, { limit, offset, market }, saved);

  const type = kind === "tracks" ? "track" : "album";
  const uris = args.uris.map((given) => referenceTo(type, given, "uris").uri);
  const method = action === "save" ? "PUT" : "DELETE";

  await inBatches(uris, BATCH_SIZE, (batch) => api.command(method, "/me/library", { query: { uris: batch.join() } }));
  return { success: true, action, count: uris.length };
}
