import { CappedOutput } from "../../lib/capped_output.ts";
import { isRecord, stringifyJson } from "../../lib/json.ts";
import { exceedsBytes } from "../../lib/limits.ts";

/** Strings are not cut shorter than this, because nothing useful would be left. */
const MIN_STRING_BYTES = 200;

const encoder = new TextEncoder();

/**
 * A result as JSON of at most `maxBytes`. It first cuts the middles out of long strings, and out of long lists inside a
 * list's items. That keeps every item, and short fields such as an exit code. If that is not enough, it keeps the start
 * and the end of the JSON text.
 */
export function fitResult(result: unknown, maxBytes: number): string {
  const whole = stringifyJson(result);
  if (!exceedsBytes(whole, maxBytes)) return whole;

  const asText = { truncated: true, json: whole };
  return withMiddlesCut(result, maxBytes) ?? withMiddlesCut(asText, maxBytes) ?? stringifyJson({ truncated: true });
}

function withMiddlesCut(value: unknown, maxBytes: number): string | undefined {
  for (let share = maxBytes; share >= MIN_STRING_BYTES;) {
    const cut = cutMiddles(value, share);
    const json = stringifyJson(isRecord(cut) && "truncated" in cut ? { ...cut, truncated: true } : cut);

    const size = encoder.encode(json).length;
    if (size <= maxBytes) return json;
    share = Math.floor(share * Math.min(0.95, maxBytes / size));
  }
}

function cutMiddles(value: unknown, maxBytes: number, isInList = false): unknown {
  if (Array.isArray(value)) {
    const items = value.map((item) => cutMiddles(item, maxBytes, true));
    return isInList ? endsOf(items, maxBytes) : items;
  }
  if (isRecord(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cutMiddles(item, maxBytes, isInList)]));
  }
  if (typeof value !== "string" || !exceedsBytes(value, maxBytes)) return value;

  const ends = new CappedOutput(maxBytes);
  ends.write(encoder.encode(value));
  return ends.text();
}

/** The first and the last item stay, whatever their size. */
function endsOf(items: unknown[], maxBytes: number): unknown[] {
  const share = maxBytes / encoder.encode(stringifyJson(items)).length;
  const kept = Math.max(1, Math.floor(items.length * share / 2));
  const omitted = items.length - 2 * kept;

  return share >= 1 || omitted < 2 ? items : items.toSpliced(kept, omitted, `[${omitted} items omitted]`);
}
