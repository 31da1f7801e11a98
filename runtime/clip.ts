/** The text; or, if it is longer than `maxChars`, its start and `mark`. Mask secrets first, or one may be cut. */
export function clip(text: string, maxChars: number, mark = "…"): string {
  return text.length > maxChars ? text.slice(0, maxChars).toWellFormed() + mark : text;
}
