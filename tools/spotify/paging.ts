import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Query, SpotifyApi } from "./api.ts";

const PAGE_SIZE = 50;

export interface Listing<Item> {
  items: Item[];
  total: number;
  next_offset: number | null;
}

interface PageRange {
  limit: number;
  offset: number;
}

/** Spotify's paging object. An item that the user may not see is `null`. */
export function pageOf<Item>(item: z.ZodType<Item>) {
  return z.object({ items: z.array(item.nullable()), total: z.number(), next: z.string().nullish() });
}

type Page<Item> = z.output<ReturnType<typeof pageOf<Item>>>;

/** Splits a range into pages. A page's `next` URL is never fetched, because the token would be sent to it. */
export function* pageRanges({ limit, offset }: PageRange, pageSize: number): Generator<PageRange> {
  for (let done = 0; done < limit; done += pageSize) {
    yield { limit: Math.min(pageSize, limit - done), offset: offset + done };
  }
}

export function appendPage<Item>(listing: Listing<Item> | undefined, page: Page<Item>, step: PageRange): Listing<Item> {
  return {
    items: [...listing?.items ?? [], ...page.items.filter((item) => item !== null)],
    total: page.total,
    next_offset: page.next ? step.offset + step.limit : null,
  };
}

/** Reads as many pages of `path` as `limit` requires. */
export async function readListing<Item>(
  api: SpotifyApi,
  path: string,
  { limit, offset, ...query }: PageRange & Query,
  item: z.ZodType<Item>,
): Promise<Listing<Item>> {
  let listing: Listing<Item> = { items: [], total: 0, next_offset: null };

  for (const step of pageRanges({ limit, offset }, PAGE_SIZE)) {
    listing = appendPage(listing, await api.get(path, { ...query, ...step }, pageOf(item)), step);
    if (listing.next_offset === null) break;
  }
  return listing;
}

/** Writes `uris` in order, `size` at a time. An error says how many were written, since those are not undone. */
export async function inBatches(
  uris: string[],
  size: number,
  write: (batch: string[], start: number) => Promise<void>,
): Promise<void> {
  for (let start = 0; start < uris.length; start += size) {
    try {
      await write(uris.slice(start, start + size), start);
    } catch (error) {
      if (start === 0 || !(error instanceof ToolError)) throw error;
      throw new ToolError(error.code, `The first ${start} of ${uris.length} items were done. Then: ${error.message}`);
    }
  }
}
