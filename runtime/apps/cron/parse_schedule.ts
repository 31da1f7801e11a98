import { messageOf, ToolError } from "../../lib/errors.ts";
import { nextAfter, type Schedule } from "./schedule.ts";

const FORMS = 'Give a delay ("30m"), an interval ("every 2h"), a cron expression ("0 9 * * 1-5") or an ISO timestamp.';
const MAX_YEARS = 100;
const MAX_DURATION_MS = MAX_YEARS * 365 * 86_400_000;

/** How many firings of a cron expression are looked at for two that are too close. */
const SAMPLED_FIRINGS = 64;

const UNITS: readonly [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];

const PART = /(\d+(?:\.\d+)?) ?([a-z]+) ?/gy;

export interface ScheduleOptions {
  now: number;
  /** For a cron expression, and for a timestamp with no offset. */
  timezone: string;
  /** The fewest seconds between firings. */
  minInterval: number;
}

/** A schedule that fires at least once after `now`. Anything else throws `invalid_arguments`. */
export function parseSchedule(given: string, options: ScheduleOptions): Schedule {
  const text = given.trim().replace(/\s+/g, " ");

  if (/^every /i.test(text)) return interval(text.slice("every ".length), options);
  if (/^\d{4}-\d\d-\d\d/.test(text)) return timestamp(text, options);

  const delay = parseDuration(text.replace(/^in /i, ""));
  if (delay !== undefined) return { kind: "delay", at: options.now + checked(delay) };

  if (/^(@\w+|[\d*?][^ :]*( [^ :]+){4,6})$/.test(text)) return cron(text, options);
  throw invalid(`${JSON.stringify(text)} is not a schedule. ${FORMS}`);
}

function interval(text: string, { minInterval }: ScheduleOptions): Schedule {
  const every = parseDuration(/^[a-z]+$/i.test(text) ? `1 ${text}` : text);
  if (every === undefined) {
    throw invalid(`${JSON.stringify(text)} is not a length of time, such as 90s, 15m, 2h or 1d. ${FORMS}`);
  }

  if (every < minInterval * 1000) throw tooOften(minInterval);
  return { kind: "interval", every: checked(every) };
}

function timestamp(text: string, { now, timezone }: ScheduleOptions): Schedule {
  let at: number;
  try {
    at = instantOf(text, timezone).epochMilliseconds;
  } catch {
    throw invalid(`${JSON.stringify(text)} is not a date and time that exists. Write it as 2030-01-31T09:00:00.`);
  }

  if (at > now) return { kind: "timestamp", at };

  const present = Temporal.Instant.fromEpochMilliseconds(now).toZonedDateTimeISO(timezone);
  throw invalid(
    `${text} is in the past: it is now ${present.toString({ smallestUnit: "second" })}. Give a later time.`,
  );
}

function instantOf(text: string, timezone: string): { epochMilliseconds: number } {
  if (text.endsWith("]")) return Temporal.ZonedDateTime.from(text);

  const hasOffset = /[z+-]/i.test(text.slice("2030-01-31".length));
  return hasOffset ? Temporal.Instant.from(text) : Temporal.PlainDateTime.from(text).toZonedDateTime(timezone);
}

function cron(pattern: string, { now, timezone, minInterval }: ScheduleOptions): Schedule {
  const schedule = { kind: "cron", pattern, timezone } as const;

  let time: number | undefined;
  try {
    time = nextAfter(schedule, now);
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: /, "").replace(/\.?$/, ".");
    throw invalid(`"${pattern}" is not a cron expression: ${cause} The fields are minute, hour, day, month, weekday.`);
  }
  if (time === undefined) throw invalid(`"${pattern}" would never fire: no day to come matches it. Check its fields.`);

  for (let count = 0; minInterval > 1 && time !== undefined && count < SAMPLED_FIRINGS; count++) {
    const next = nextAfter(schedule, time);
    if (next !== undefined && next - time < minInterval * 1000) throw tooOften(minInterval);
    time = next;
  }
  return schedule;
}

function checked(duration: number): number {
  if (duration === 0) throw invalid('A delay must be longer than zero. Give "1s" for as soon as possible.');
  if (duration > MAX_DURATION_MS) throw invalid(`That is more than ${MAX_YEARS} years. Give a shorter time.`);
  return duration;
}

function tooOften(minInterval: number): ToolError {
  return invalid(`Firings must be at least ${minInterval} s apart (cron.min_interval). Give a longer interval.`);
}

function invalid(problem: string): ToolError {
  return new ToolError("invalid_arguments", `schedule: ${problem}`);
}

/** Parses text such as `90s`, `1h30m` or `2 days` as milliseconds. Returns `undefined` if it is not a duration. */
function parseDuration(text: string): number | undefined {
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
