import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseSchedule } from "../../../../runtime/apps/cron/parse_schedule.ts";
import { nextAfter } from "../../../../runtime/apps/cron/schedule.ts";

const SETTING = { now: Date.parse("2027-01-01T00:00:00Z"), timezone: "America/New_York", minInterval: 1 };
const SEEDED = { seed: 10, numRuns: 200 };

function first(text, setting) {
  return new Date(nextAfter(parseSchedule(text, { ...SETTING, ...setting }), SETTING.now)).toISOString();
}

Deno.test("each form of schedule has its first firing", () => {
  const firings = {
    "45s": "2027-01-01T00:00:45",
    " In  1h30m ": "2027-01-01T01:30:00",
    "1.5 days": "2027-01-02T12:00:00",
    "every 2h": "2027-01-01T02:00:00",
    "Every hour": "2027-01-01T01:00:00",
    "0 9 * * MON-FRI": "2027-01-01T14:00:00",
    "5/15 * * * *": "2027-01-01T00:05:00",
    "*/5 * * * * *": "2027-01-01T00:00:05",
    "0 0 29 2 *": "2028-02-29T05:00:00",
    "@daily": "2027-01-01T05:00:00",
    "2027-07-01": "2027-07-01T04:00:00",
    "2027-07-01 09:00": "2027-07-01T13:00:00",
    "2027-07-01T09:00:00Z": "2027-07-01T09:00:00",
    "2027-07-01T09:00:00+08:00": "2027-07-01T01:00:00",
    "2027-07-01T09:00[Europe/Paris]": "2027-07-01T07:00:00",
  };
  for (const [text, time] of Object.entries(firings)) assert.equal(first(text), `${time}.000Z`, text);

  assert.equal(first("0 9 * * *", { timezone: "+08:00" }), "2027-01-01T01:00:00.000Z");
});

Deno.test("a schedule that cannot be kept is refused with its cause", () => {
  const causes = {
    "": /is not a schedule/,
    "tomorrow": /is not a schedule/,
    "30": /is not a schedule/,
    "-5m": /is not a schedule/,
    "* * * *": /is not a schedule/,
    "0s": /longer than zero/,
    "99999999999999999999d": /more than 100 years/,
    "every 0m": /at least 1 s apart/,
    "every monday": /not a length of time/,
    "61 * * * *": /Invalid value for minute: 61/,
    "@reboot": /not a cron expression/,
    "0 0 30 2 *": /would never fire/,
    "0 0 0 1 1 * 2020": /would never fire/,
    "2027-02-30T09:00": /not a date and time that exists/,
    "2026-12-31T19:00": /in the past: it is now 2026-12-31T19:00:00-05:00/,
  };
  for (const [text, message] of Object.entries(causes)) {
    assert.throws(() => first(text), { code: "invalid_arguments", message }, text);
  }

  for (const text of ["every 59s", "0,30 0 9 * * *"]) {
    assert.throws(() => first(text, { minInterval: 60 }), /60 s apart/);
  }
});

Deno.test("any text is refused, or is a schedule that moves forward", () => {
  const words = [
    "every ",
    "in ",
    "0",
    "1",
    "30",
    "*",
    "* ",
    "0 ",
    "/",
    "-",
    ",",
    "L",
    "#",
    "m",
    "h",
    " ",
    ".",
    ":",
    "@",
  ];
  const pieces = fc.array(fc.constantFrom(...words, "2027-03-14", "T02:30", "Z", "* * * "), { maxLength: 9 });

  const holds = fc.property(fc.oneof(fc.string(), pieces.map((list) => list.join(""))), (text) => {
    let schedule;
    try {
      schedule = parseSchedule(text, SETTING);
    } catch (error) {
      return assert.equal(error.code, "invalid_arguments");
    }

    const time = nextAfter(schedule, SETTING.now);
    assert(time > SETTING.now && new Date(time).toISOString());
    assert((nextAfter(schedule, time) ?? Infinity) > time);
  });
  fc.assert(holds, { ...SEEDED, numRuns: 3000 });
});

Deno.test("a duration is the sum of its parts", () => {
  const holds = fc.property(fc.nat(400), fc.nat(99), fc.nat(99), fc.integer({ min: 1, max: 99 }), (d, h, m, s) => {
    const every = (((d * 24 + h) * 60 + m) * 60 + s) * 1000;
    const text = `${d}d ${h} hours ${m}min${s}s`;

    assert.deepEqual(parseSchedule(`every ${text}`, SETTING), { kind: "interval", every });
    assert.deepEqual(parseSchedule(text, SETTING), { kind: "delay", at: SETTING.now + every });
  });
  fc.assert(holds, SEEDED);
});

Deno.test("a daily expression fires once on each day around a change of the clocks", () => {
  const changes = fc.constantFrom(
    ["America/New_York", "2027-03-14"],
    ["America/New_York", "2027-11-07"],
    ["Europe/Berlin", "2027-03-28"],
    ["Europe/Berlin", "2027-10-31"],
    ["Australia/Lord_Howe", "2027-04-04"],
    ["Australia/Lord_Howe", "2027-10-03"],
    ["America/Santiago", "2027-09-05"],
  );

  const holds = fc.property(changes, fc.nat(4), fc.nat(59), ([timezone, date], hour, minute) => {
    const days = [-1, 0, 1].map((days) => Temporal.PlainDate.from(date).add({ days }));
    let time = days[0].toZonedDateTime(timezone).epochMilliseconds - 1;
    const schedule = parseSchedule(`${minute} ${hour} * * *`, { ...SETTING, timezone });

    for (const day of days) {
      const wanted = day.toPlainDateTime({ hour, minute });
      const zoned = wanted.toZonedDateTime(timezone);
      const isSkipped = !zoned.toPlainDateTime().equals(wanted);

      time = nextAfter(schedule, time);
      const expected = isSkipped ? zoned.add({ seconds: 1 }).getTimeZoneTransition("previous") : zoned;
      assert.equal(time, expected.epochMilliseconds);
    }
  });
  fc.assert(holds, SEEDED);
});
