import { z } from "zod";
import { extend, type Listing, pageOf, stepsOf } from "./client/listing.ts";
import type { SpotifyApi } from "./client/spotify_api.ts";
import type { Arguments } from "./input_schemas.ts";
import { spotifyObjects } from "./result_schemas.ts";

const { found } = spotifyObjects();

const PAGE_SIZE = 10;

/** Spotify refuses to look past this many results. */
const DEPTH = 1000;

export async function search(api: SpotifyApi, args: Arguments<"search">) {
  const { query, limit, offset, market, include_external } = args;
  const results: Record<string, Listing<unknown>> = {};
  let types = Array.from(new Set(args.types));

  for (const step of stepsOf({ limit: Math.min(limit, DEPTH - offset), offset }, PAGE_SIZE)) {
    const schema = z.object(Object.fromEntries(types.map((type) => [`${type}s`, pageOf<unknown>(found[type])])));
    const pages = await api.get("/search", { q: query, type: types.join(), ...step, market, include_external }, schema);

    const isDeepest = step.offset + step.limit === DEPTH;
    for (const [key, page] of Object.entries(pages)) {
      results[key] = extend(results[key], isDeepest ? { ...page, next: null } : page, step);
    }

    types = types.filter((type) => pages[`${type}s`]?.next);
    if (types.length === 0) break;
  }
  return results;
}
