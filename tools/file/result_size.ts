import { exceedsBytes, MAX_FRAME_BYTES, MIB } from "../../runtime/lib/limits.ts";

/** The most of one file that a call holds in memory. In base64 it still fits a frame. */
export const MAX_CONTENT_BYTES = 32 * MIB;

/** Leaves room in a frame for the rest of the result. */
const MAX_JSON_BYTES = MAX_FRAME_BYTES - MIB;

/** As in `\u0001`. */
const LONGEST_ESCAPE = 6;

/** Whether `text` can be returned, once it is escaped as JSON and encoded as UTF-8. */
export function fitsInResult(text: string): boolean {
  if (text.length * LONGEST_ESCAPE <= MAX_JSON_BYTES) return true;
  return text.length <= MAX_CONTENT_BYTES && !exceedsBytes(JSON.stringify(text), MAX_JSON_BYTES);
}
