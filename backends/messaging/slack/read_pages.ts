import { z } from "zod";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { SlackApi, SlackArguments } from "./api.ts";

const PAGE_SIZE = 200;

/** A page may be empty and yet not the last, so the number of items does not bound the requests. */
const MAX_PAGES = 100;

const paged = z.looseObject({ response_metadata: z.object({ next_cursor: z.string().nullish() }).optional() });

export interface Listing<Item> {
  method: string;
  args: SlackArguments;
  /** Takes the items out of a page. */
  page: z.ZodType<Item[]>;
  limit: number;
  cursor?: string;
  /** `page` keeps few of its items, so whole pages are read. One that yields too many is read again by halves. */
  isFiltered?: boolean;
  /** Ends the reading early, after a page that has such an item. */
  until?(item: Item): boolean;
}

export interface Pages<Item> {
  items: Item[];
  /** Where the rest starts, if there is more. */
  cursor?: string;
  /** The rate limit that cut the reading short. */
  interruption?: ToolError;
}

/** Follows a method's cursors. It never takes part of a page, so the last cursor skips nothing. */
export async function readPages<Item>(
  api: SlackApi,
  listing: Listing<Item>,
  signal: AbortSignal,
): Promise<Pages<Item>> {
  const { method, args, limit, isFiltered, until = () => false } = listing;
  const schema = z.unknown().transform((answer) => ({ items: answer, rest: answer }))
    .pipe(z.object({ items: listing.page, rest: paged }));

  const items: Item[] = [];
  let { cursor } = listing;
  let size = PAGE_SIZE;

  for (let pages = 0; pages < MAX_PAGES && items.length < limit; pages++) {
    if (!isFiltered) size = Math.min(limit - items.length, PAGE_SIZE);

    try {
      const page = await api.call(method, { ...args, limit: size, cursor }, schema, signal);
      if (isFiltered && items.length + page.items.length > limit) {
        size = Math.ceil(size / 2);
        continue;
      }

      items.push(...page.items);
      cursor = page.rest.response_metadata?.next_cursor || undefined;
      if (!cursor || page.items.some(until)) break;
    } catch (error) {
      if (pages === 0 || !(error instanceof ToolError) || error.code !== "limit_exceeded") throw error;
      return { items, cursor, interruption: error };
    }
  }
  return { items, cursor };
}
