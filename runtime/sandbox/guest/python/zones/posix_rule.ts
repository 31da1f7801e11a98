import type { Period } from "./zone_history.ts";

const DAY_SECONDS = 86_400;
const LAST_WEEK = 5;

/** Enough for a date to fall on each day of the week. */
const SAMPLE_YEARS = 28;

/** A change such as "the Friday before the last Sunday" is written as a time so many days from a plainer date. */
const DAY_SHIFTS = [0, 1, -1, 2, -2, 3, -3];

/** The POSIX `TZ` string that extends a zone's last periods for ever, such as `<CET>-1<CEST>-2,M3.5.0/2,M10.5.0/3`. */
export function posixRule(periods: Period[], alternates: boolean): string {
  if (!alternates) return describe(periods.at(-1)!);

  // The very last period has no end, and so is never marked as daylight saving time.
  const sample = periods.slice(-2 * SAMPLE_YEARS - 1, -1);
  const summers = sample.filter(({ isDst }) => isDst);
  const winters = sample.filter(({ isDst }) => !isDst);
  const [summer, winter] = [summers[0], winters[0]];
  if (!summer || !winter) throw new Error("The two sources of time zones disagree.");

  return `${describe(winter)}${describe(summer)},${yearlyDate(summers, winter)},${yearlyDate(winters, summer)}`;
}

function describe({ abbreviation, offset }: Period): string {
  return `<${abbreviation}>${clockTime(-offset)}`;
}

function yearlyDate(periods: Period[], before: Period): string {
  for (const shift of DAY_SHIFTS) {
    const [first = [], ...others] = periods.map(({ start }) => candidateRules(start + before.offset, shift));
    const common = first.find((rule) => others.every((other) => other.includes(rule)));
    if (common) return common;
  }
  throw new Error(`No yearly rule fits the changes to ${periods[0]?.abbreviation}.`);
}

function candidateRules(localTime: number, shift: number): string[] {
  const day = Math.floor(localTime / DAY_SECONDS) - shift;
  const date = new Date(day * DAY_SECONDS * 1000);
  const weekLater = new Date((day + 7) * DAY_SECONDS * 1000);

  const weeks = [Math.ceil(date.getUTCDate() / 7)];
  if (weekLater.getUTCMonth() !== date.getUTCMonth()) weeks.push(LAST_WEEK);

  const time = clockTime(localTime - day * DAY_SECONDS);
  return weeks.map((week) => `M${date.getUTCMonth() + 1}.${week}.${date.getUTCDay()}/${time}`);
}

function clockTime(seconds: number): string {
  const minutes = Math.abs(seconds) / 60;
  return `${seconds < 0 ? "-" : ""}${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
}
