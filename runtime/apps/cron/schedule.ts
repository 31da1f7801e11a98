import { Cron, CronPattern } from "croner";

/** Accepts a step from a number, such as 5/15, as many crons do. */
const SLOPPY = { sloppyRanges: true };

/** Times are milliseconds since 1970. */
export type Schedule =
  | { kind: "delay" | "timestamp"; at: number }
  | { kind: "interval"; every: number }
  | { kind: "cron"; pattern: string; timezone: string };

export function repeats({ kind }: Schedule): boolean {
  return kind === "interval" || kind === "cron";
}

/** The first time after `time` that the schedule names, if there is one. An interval is counted from `anchor`. */
export function nextAfter(schedule: Schedule, time: number, anchor = time): number | undefined {
  switch (schedule.kind) {
    case "interval":
      return anchor + (Math.floor((time - anchor) / schedule.every) + 1) * schedule.every;
    case "cron":
      return nextMatch(schedule, time);
    default:
      return schedule.at > time ? schedule.at : undefined;
  }
}

function nextMatch({ pattern, timezone }: Extract<Schedule, { kind: "cron" }>, time: number): number | undefined {
  const cron = new Cron(pattern, { timezone, ...SLOPPY });
  const isHourly = () => new CronPattern(pattern, timezone, SLOPPY).hour.every(Boolean);

  let next = cron.nextRun(new Date(time));
  while (next && isSecondPass(next, timezone) && !isHourly()) next = cron.nextRun(next);
  return next?.getTime();
}

/** Whether the clock has shown this time before, as it does when daylight saving ends. */
function isSecondPass(time: Date, timezone: string): boolean {
  const shown = time.toTemporalInstant().toZonedDateTimeISO(timezone).toPlainDateTime();
  return shown.toZonedDateTime(timezone, { disambiguation: "earlier" }).epochMilliseconds < time.getTime();
}
