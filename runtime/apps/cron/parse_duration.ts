const UNITS: readonly [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];

const PART = /(\d+(?:\.\d+)?) ?([a-z]+) ?/gy;

/** The milliseconds in text such as `90s`, `1h30m` or `2 days`; or nothing, if it is no duration. */
export function parseDuration(text: string): number | undefined {
  let total = 0;
  let read = 0;

  for (const [part, amount, unit] of text.toLowerCase().matchAll(PART)) {
    const [, milliseconds] = UNITS.find(([names]) => names.test(unit!)) ?? [];
    if (milliseconds === undefined) return undefined;

    total += Number(amount) * milliseconds;
    read += part.length;
  }
  return read > 0 && read === text.length ? Math.round(total) : undefined;
}
