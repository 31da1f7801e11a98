/** Some built-ins must be replaced by slower ones to behave as V8's do. Only code that can tell pays for that. */

/** A file of `prelude/patches/`, and the patterns that code must all match to need it. */
const PATCHES: [name: string, ...RegExp[]][] = [
  // A comparison such as `a > b ? 1 : -1` never says that two items are equal.
  ["sort", /\.(sort|toSorted)\(/, /(\?|:|\breturn)\s*-1\b/],
  ["raw_json", /\b(isR|r)awJSON\b/],
];

/** The statements to run before this code. */
export function patchesFor(source: string): string {
  const needed = PATCHES.filter(([, ...patterns]) => patterns.every((pattern) => pattern.test(source)));
  return needed.map(([name]) => `__talaria.patch("${name}");`).join("");
}
