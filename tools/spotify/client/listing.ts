import { z } from "zod";
import type { Query, SpotifyApi } from "./spotify_api.ts";

const PAGE_SIZE = 50;

export interface Listing<Item> {
  items: Item[];
  total: number;
  next_offset: number | null;
}

export interface Span {
  limit: number;
  offset: number;
}

/** Spotify's paging object. It has `null` in the place of whatever it may not show. */
export function pageOf<Item>(item: z.ZodType<Item>) {
  return z.object({ items: z.array(item.nullable()), total: z.number(), next: z.string().nullish() });
}

type Page<Item> = z.output<ReturnType<typeof pageOf<Item>>>;

/** The requests that cover a span. A page's own `next` is never fetched, since the token would go with it. */
export function* stepsOf({ limit, offset }: Span, pageSize: number): Generator<Span> {
  for (let done = 0; done < limit; done += pageSize) {
    yield { limit: Math.min(pageSize, limit - done), offset: offset + done };
  }
}

export function extend<Item>(listing: Listing<Item> | undefined, page: Page<Item>, step: Span): Listing<Item> {
  return {
    items: [...listing?.items ?? [], ...page.items.filter((item) => item !== null)],
    total: page.total,
    next_offset: page.next ? step.offset + step.limit : null,
  };
}

/** As many pages of `path` as `limit` takes. */
export async function readListing<Item>(
  api: SpotifyApi,
  path: string,
  { limit, offset, ...query }: Span & Query,
  item: z.ZodType<Item>,
): Promise<Listing<Item>> {
  let listing: Listing<Item> = { items: [], total: 0, next_offset: null };

  for (const step of stepsOf({ limit, offset }, PAGE_SIZE)) {
    listing = extend(listing, await api.get(path, { ...query, ...step }, pageOf(item)), step);
    if (listing.next_offset === null) break;
  }
  return listing;
}
