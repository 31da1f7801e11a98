export const MIB = 1024 * 1024;

/** These limits are not configurable. */
export const MAX_SCRIPT_BYTES = 4 * MIB;
export const MAX_FRAME_BYTES = 64 * MIB;
export const MAX_JSON_DEPTH = 200;

/** The longest delay that `setTimeout` honours, about 24 days. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Whether text is longer than `limit` bytes in UTF-8. Its length usually decides that without encoding it. */
export function exceedsBytes(text: string, limit: number): boolean {
  if (text.length * 3 <= limit) return false;
  return text.length > limit || new TextEncoder().encode(text).length > limit;
}
