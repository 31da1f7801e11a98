/** A run's local time zone. A forked process cannot change V8's, so each engine converts times through these. */

export interface LocalTime {
  /** Seconds east of UTC. */
  offset: number;
  isDst: boolean;
  abbreviation: string;
}

/** Takes seconds since the epoch. */
export type TimeZone = (time: number) => LocalTime;

const DAY_SECONDS = 86_400;
/** The calendar repeats itself every 400 years. */
export const CYCLE_SECONDS = 146_097 * DAY_SECONDS;

const NAME = String.raw`([A-Za-z]{3,}|<[\w+-]+>)`;
const TIME = String.raw`([+-]?\d+(?::\d+){0,2})`;
const CHANGE = String.raw`,(M\d+\.\d\.\d|J?\d+)(?:/${TIME})?`;
const POSIX_RULE = `^${NAME}${TIME}(?:${NAME}${TIME}?(?:${CHANGE}${CHANGE})?)?$`;

/** Reads a POSIX `TZ` string, such as `JST-9` or `CET-1CEST,M3.5.0,M10.5.0/3`. */
export function posixZone(rule: string): TimeZone | undefined {
  const [, name, west = "", dstName, dstWest, start = "M3.2.0", startTime = "2", end = "M11.1.0", endTime = "2"] =
    new RegExp(POSIX_RULE).exec(rule) ?? [];
  if (name === undefined) return undefined;

  const standard = { offset: 0 - secondsOf(west), isDst: false, abbreviation: name.replace(/[<>]/g, "") };
  if (dstName === undefined) return () => standard;

  const offset = dstWest === undefined ? standard.offset + 3600 : 0 - secondsOf(dstWest);
  const summer = { offset, isDst: true, abbreviation: dstName.replace(/[<>]/g, "") };

  return (given) => {
    const time = given % CYCLE_SECONDS;
    const year = new Date(time * 1000).getUTCFullYear();
    const from = dayOf(start, year) + secondsOf(startTime) - standard.offset;
    const until = dayOf(end, year) + secondsOf(endTime) - summer.offset;
    return (from < until ? from <= time && time < until : time < until || from <= time) ? summer : standard;
  };
}

function secondsOf(time: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = time.split(":").map((part) => Math.abs(Number(part)));
  return (time.startsWith("-") ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
}

/** The start of the day that a rule names, in seconds since the epoch. */
function dayOf(date: string, year: number): number {
  const [first = 0, week = 0, weekday = 0] = date.replace(/^[MJ]/, "").split(".").map(Number);

  // The J form counts from 1, and skips the 29th of February.
  if (date.startsWith("J")) return (first < 60 ? Date.UTC(year, 0, first) : Date.UTC(year, 2, first - 59)) / 1000;
  if (!date.startsWith("M")) return Date.UTC(year, 0, first + 1) / 1000;

  const day = 1 + (weekday - new Date(Date.UTC(year, first - 1)).getUTCDay() + 7) % 7 + (week - 1) * 7;
  const days = new Date(Date.UTC(year, first, 0)).getUTCDate();
  return Date.UTC(year, first - 1, day > days ? day - 7 : day) / 1000;
}

/** The zone's name in a value of `TZ`, which may also be the path of the zone's file. */
export function zoneName(variable: string): string {
  return variable.replace(/^:?(.*\/zoneinfo\/)?/, "") || "UTC";
}
