import { CappedOutput } from "../capped_output.ts";
import { isRecord, stringifyJson } from "../json.ts";
import { exceedsBytes } from "../limits.ts";

/** With less than this for each, cutting the strings would leave nothing of them. */
const MIN_STRING_BYTES = 200;

const encoder = new TextEncoder();

/**
 * A result as JSON of at most `maxBytes`. Long strings lose their middles first, which keeps the short fields, such as
 * an exit code. A result that is long because of its many parts becomes the two ends of its text.
 */
export function fitResult(result: unknown, maxBytes: number): string {
  const whole = stringifyJson(result);
  if (!exceedsBytes(whole, maxBytes)) return whole;

  const asText = { truncated: true, json: whole };
  return withStringsCut(result, maxBytes) ?? withStringsCut(asText, maxBytes) ?? stringifyJson({ truncated: true });
}

function withStringsCut(value: unknown, maxBytes: number): string | undefined {
  for (let share = maxBytes; share >= MIN_STRING_BYTES;) {
    const cut = cutStrings(value, share);
    const json = stringifyJson(isRecord(cut) && "truncated" in cut ? { ...cut, truncated: true } : cut);

    const size = encoder.encode(json).length;
    if (size <= maxBytes) return json;
    share = Math.floor(share * Math.min(0.95, maxBytes / size));
  }
}

function cutStrings(value: unknown, maxBytes: number): unknown {
  if (Array.isArray(value)) return value.map((item) => cutStrings(item, maxBytes));
  if (isRecord(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cutStrings(item, maxBytes)]));
  }
  if (typeof value !== "string" || !exceedsBytes(value, maxBytes)) return value;

  const ends = new CappedOutput(maxBytes);
  ends.write(encoder.encode(value));
  return ends.text();
}
