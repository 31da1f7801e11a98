/** Hermes' file format: entries, with a line that holds only `§` between them. All text here has Unix line ends. */

const SEPARATOR = /(?<=^|\n)[^\S\n]*§[^\S\n]*(?=\n|$)/;

/** Inside an entry, such a line is stored with one more backslash before its `§`. */
const LIKE_A_SEPARATOR = /(?<=^|\n)([^\S\n]*)(\\*§[^\S\n]*)(?=\n|$)/g;
const ESCAPED = /(?<=^|\n)([^\S\n]*)\\(\\*§[^\S\n]*)(?=\n|$)/g;

export function parseEntries(text: string): string[] {
  return text.split(SEPARATOR).map((entry) => entry.replace(ESCAPED, "$1$2").trim()).filter((entry) => entry !== "");
}

export function formatEntries(entries: readonly string[]): string {
  return entries.map((entry) => entry.replace(LIKE_A_SEPARATOR, "$1\\$2")).join("\n§\n");
}

/** In code points, separators included, as Hermes counts. */
export function sizeOf(entries: readonly string[]): number {
  let size = 0;
  for (const _character of formatEntries(entries)) size++;
  return size;
}
