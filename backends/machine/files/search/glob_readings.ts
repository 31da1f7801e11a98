/** An escaped character, a route such as `[[...slug]]`, or anything else in brackets. */
const BRACKETS = /(\\.|\[\[[^[\]/]+\]\]|\[[!^]?\]?[^\]/]*\])/;
const NAME = /^\[\[?[\p{L}\p{N}_.][\p{L}\p{N}_.= -]*\]\]?$/u;
const RANGES = /^\[(\w-\w)+\]$/;

/** Each further part in brackets doubles the readings. */
const MAX_READINGS = 32;

/** ripgrep has none of these. */
const POSIX_CLASSES: Readonly<Record<string, string>> = {
  alnum: "a-zA-Z0-9",
  alpha: "a-zA-Z",
  digit: "0-9",
  lower: "a-z",
  upper: "A-Z",
  xdigit: "0-9a-fA-F",
};

/**
 * The plain globs that a caller's glob stands for. `[id]` is a set of characters, and also a common folder name in web
 * projects, so it matches either. Listings and searches both use these, and so agree.
 */
export function globReadings(glob: string): string[] {
  const parts = glob.replace(/\[:(\w+):\]/g, (found, name) => {
    return Object.hasOwn(POSIX_CLASSES, name) ? POSIX_CLASSES[name]! : found;
  })
    // To ripgrep, this would start a comment.
    .replace(/^#/, "\\#")
    .split(BRACKETS).map(readingsOf);

  if (parts.reduce((count, { length }) => count * length, 1) > MAX_READINGS) {
    return [0, -1].map((at) => parts.map((readings) => readings.at(at)).join(""));
  }
  return parts.reduce((starts, readings) => starts.flatMap((start) => readings.map((part) => start + part)), [""]);
}

function readingsOf(part: string): string[] {
  if (!NAME.test(part)) return [part];

  // In "[user-id]", "r-i" is not a range, and ripgrep would reject it.
  const isSet = !part.startsWith("[[") && part.slice(1, -1).matchAll(/(.)-(.)/gu).every(([, from, to]) => from! <= to!);
  const name = part.replace(/[[\]]/g, "\\$&");
  if (!isSet) return [name];
  return RANGES.test(part) ? [part] : [part, name];
}
