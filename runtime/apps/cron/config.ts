import { z } from "zod";
import { timeoutSeconds } from "../../config/timeout_seconds.ts";
import { unlessThrown } from "../../lib/errors.ts";

/** Hermes writes "" for none. */
export const optionalTimeZone = z.string().max(100)
  .refine((name) => name === "" || isTimeZone(name), "Not a time zone. Give a name such as Europe/Paris").optional();

export const cronConfig = z.strictObject({
  timezone: optionalTimeZone.describe("The time zone of a job that names none. By default, this machine's."),
  max_jobs: z.int().min(1).default(100).describe("The most jobs of one owner, not counting completed ones."),
  min_interval: z.number().positive().default(1).describe(
    "The fewest seconds that a schedule may leave between firings.",
  ),
  max_parallel_jobs: z.int().min(0).default(16).describe("The most firings at once in one server; 0 for no limit."),
  timeout: timeoutSeconds.default(3600).describe("Seconds that one firing may take, waits for approval included."),
}).prefault({});

export type CronConfig = z.output<typeof cronConfig>;

function isTimeZone(name: string): boolean {
  return unlessThrown(() => new Intl.DateTimeFormat("en", { timeZone: name })) !== undefined;
}
