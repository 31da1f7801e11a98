import { Cron } from "croner";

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
    case "cron": {
      // "Sloppy" lets in a step from a number, such as 5/15, which many crons take.
      const cron = new Cron(schedule.pattern, { timezone: schedule.timezone, sloppyRanges: true });
      return cron.nextRun(new Date(time))?.getTime();
    }
    default:
      return schedule.at > time ? schedule.at : undefined;
  }
}
