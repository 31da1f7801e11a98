import { z } from "zod";
import type { SpotifyApi } from "./api.ts";
import type { Arguments } from "./input_schemas.ts";
import { appendPage, inBatches, type Listing, pageOf, pageRanges, readListing } from "./paging.ts";
import { spotifyObjects } from "./result_schemas.ts";
import { referenceTo } from "./uri.ts";

const { album, playable, saved, searchItems } = spotifyObjects();

const SEARCH_PAGE_SIZE = 10;
const LIBRARY_BATCH_SIZE = 40;

/** Spotify rejects a search that goes past this many results. */
const MAX_SEARCH_RESULTS = 1000;

export async function search(api: SpotifyApi, args: Arguments<"search">) {
  const { query, limit, offset, market, include_external } = args;
  const results: Record<string, Listing<unknown>> = {};
  let types = Array.from(new Set(args.types));

  for (const step of pageRanges({ limit: Math.min(limit, MAX_SEARCH_RESULTS - offset), offset }, SEARCH_PAGE_SIZE)) {
    const schema = z.object(Object.fromEntries(types.map((type) => [`${type}s`, pageOf<unknown>(searchItems[type])])));
    const pages = await api.get("/search", { q: query, type: types.join(), ...step, market, include_external }, schema);

    const isLastPage = step.offset + step.limit === MAX_SEARCH_RESULTS;
    for (const [key, page] of Object.entries(pages)) {
      results[key] = appendPage(results[key], isLastPage ? { ...page, next: null } : page, step);
    }

    types = types.filter((type) => pages[`${type}s`]?.next);
    if (types.length === 0) break;
  }
  return results;
}

export async function albums(api: SpotifyApi, { action, album_id, limit, offset, market }: Arguments<"albums">) {
  const path = `/albums/${referenceTo("album", album_id, "album_id").id}`;
  const tracks = () => readListing(api, `${path}/tracks`, { limit, offset, market }, playable);

  if (action === "tracks") return await tracks();
  return { ...await api.get(path, { market }, album), tracks: await tracks() };
}

export async function library(api: SpotifyApi, args: Arguments<"library">) {
  const { kind, action, limit, offset, market } = args;
  if (action === "list") return await readListing(api, `/me/${kind}`, { limit, offset, market }, saved);

  const type = kind === "tracks" ? "track" : "album";
  const uris = args.uris.map((given) => referenceTo(type, given, "uris").uri);
  const method = action === "save" ? "PUT" : "DELETE";

  await inBatches(
    uris,
    LIBRARY_BATCH_SIZE,
    (batch) => api.command(method, "/me/library", { query: { uris: batch.join() } }),
  );
  return { success: true, action, count: uris.length };
}
