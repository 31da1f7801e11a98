import { messageOf, ToolError } from "../../lib/errors.ts";
import { parseDuration } from "./parse_duration.ts";
import { nextAfter, type Schedule } from "./schedule.ts";

const FORMS = 'Give a delay ("30m"), an interval ("every 2h"), a cron expression ("0 9 * * 1-5") or an ISO timestamp.';
const MAX_YEARS = 100;
const MAX_DURATION_MS = MAX_YEARS * 365 * 86_400_000;

/** How many firings of a cron expression are looked at for two that are too close. */
const SAMPLED_FIRINGS = 64;

export interface Setting {
  now: number;
  /** For a cron expression, and for a timestamp with no offset. */
  timezone: string;
  /** The fewest seconds between firings. */
  minInterval: number;
}

/** A schedule that fires at least once after `now`. Anything else throws `invalid_arguments`. */
export function parseSchedule(given: string, setting: Setting): Schedule {
  const text = given.trim().replace(/\s+/g, " ");

  if (/^every /i.test(text)) return interval(text.slice("every ".length), setting);
  if (/^\d{4}-\d\d-\d\d/.test(text)) return timestamp(text, setting);

  const delay = parseDuration(text.replace(/^in /i, ""));
  if (delay !== undefined) return { kind: "delay", at: setting.now + checked(delay) };

  if (/^(@\w+|[\d*?][^ :]*( [^ :]+){4,6})$/.test(text)) return cron(text, setting);
  throw invalid(`${JSON.stringify(text)} is not a schedule. ${FORMS}`);
}

function interval(text: string, { minInterval }: Setting): Schedule {
  const every = parseDuration(/^[a-z]+$/i.test(text) ? `1 ${text}` : text);
  if (every === undefined) {
    throw invalid(`${JSON.stringify(text)} is not a length of time, such as 90s, 15m, 2h or 1d. ${FORMS}`);
  }

  if (every < minInterval * 1000) throw tooOften(minInterval);
  return { kind: "interval", every: checked(every) };
}

function timestamp(text: string, { now, timezone }: Setting): Schedule {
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

function cron(pattern: string, { now, timezone, minInterval }: Setting): Schedule {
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
