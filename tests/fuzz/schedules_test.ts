import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseSchedule } from "../../runtime/apps/cron/parse_schedule.ts";
import { nextAfter } from "../../runtime/apps/cron/schedule.ts";
import { fuzz, fuzzTime, unlessRefused } from "./fuzz.ts";

const DAY_MS = 86_400_000;
const SETTING = { now: Date.UTC(2027, 0, 1), timezone: "UTC", minInterval: 1 };
const moment = fc.integer({ min: SETTING.now + 1, max: Date.UTC(2060, 0, 1) });

/** A field's text, and the values that it stands for. */
function field(min, max) {
  const value = fc.integer({ min, max });
  const span = (from, to, step = 1) =>
    Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, at) => from + at * step);

  return fc.oneof(
    fc.constant({ text: "*", values: span(min, max) }),
    fc.uniqueArray(value, { minLength: 1, maxLength: 3 }).map((values) => ({ text: values.join(), values })),
    fc.tuple(value, value, fc.integer({ min: 1, max: 5 })).map(([a, b, step]) => {
      const [from, to] = [Math.min(a, b), Math.max(a, b)];
      return { text: `${from}-${to}/${step}`, values: span(from, to, step) };
    }),
  );
}

/** Tries each day in turn. As in every cron, a day and a weekday that are both given are alternatives. */
function reference([minutes, hours, days, months, weekdays], after) {
  const times = hours.values.flatMap((hour) => minutes.values.map((minute) => (hour * 60 + minute) * 60_000));

  for (let day = after - after % DAY_MS; day < after + 9 * 366 * DAY_MS; day += DAY_MS) {
    const date = new Date(day);
    const fits = [days.values.includes(date.getUTCDate()), weekdays.values.includes(date.getUTCDay())];
    const isDay = days.text === "*" || weekdays.text === "*" ? fits.every(Boolean) : fits.some(Boolean);
    if (!isDay || !months.values.includes(date.getUTCMonth() + 1)) continue;

    const later = times.filter((time) => day + time > after);
    if (later.length > 0) return day + Math.min(...later);
  }
}

const expression = fc.tuple(field(0, 59), field(0, 23), field(1, 31), field(1, 12), field(0, 6));

fuzz("a cron expression fires when a search day by day says", 100, expression, moment, (fields, now) => {
  const text = fields.map(({ text }) => text).join(" ");
  const schedule = unlessRefused(() => parseSchedule(text, { ...SETTING, now }));

  assert.equal(schedule && nextAfter(schedule, now), reference(fields, now), `${text} at ${new Date(now).toJSON()}`);
});

const zone = fc.constantFrom("UTC", "America/St_Johns", "Asia/Kathmandu", "Australia/Lord_Howe", "Europe/Paris");

fuzz("a timestamp with an offset means its instant in any time zone", 100, moment, zone, zone, (at, own, timezone) => {
  const zoned = Temporal.Instant.fromEpochMilliseconds(at).toZonedDateTimeISO(own);

  for (const text of [zoned.toString(), zoned.toString({ timeZoneName: "never" }), new Date(at).toISOString()]) {
    assert.deepEqual(parseSchedule(text, { ...SETTING, timezone }), { kind: "timestamp", at });
  }
});

const PIECES = ["every ", "in ", "1", "0.", "s", "h", " ", "*", "* * * * ", ",", "-", "/", "@", "2030-01-31", "T", ":"];
fuzzTime("a long schedule is read in bounded time", 10, PIECES, (text) => {
  unlessRefused(() => parseSchedule(text, SETTING));
});
