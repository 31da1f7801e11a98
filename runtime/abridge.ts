import { clip } from "./clip.ts";
import { stringifyJson } from "./json.ts";

/** The value; or, if its JSON is longer than `maxChars`, the start of that text. Mask secrets first, or one may be cut. */
export function abridge(value: unknown, maxChars: number): unknown {
  const json = stringifyJson(value);
  return json.length > maxChars ? clip(json, maxChars) : value;
}
