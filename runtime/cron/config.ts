import { z } from "zod";
import { timeoutSeconds } from "../runs/config.ts";

export const timeZone = z.string().max(100).refine(isTimeZone, "Not a time zone. Give a name such as Europe/Paris");

export const cronConfig = z.strictObject({
  timezone: timeZone.optional().describe("The time zone of a job that names none. By default, this machine's."),
  max_jobs: z.int().min(1).default(100).describe("The most jobs of one owner, not counting completed ones."),
  min_interval: z.number().min(1).default(1).describe("The fewest seconds that a schedule may leave between firings."),
  max_parallel_jobs: z.int().min(1).default(16).describe("The most firings at once in one server. Others wait."),
  timeout: timeoutSeconds.default(3600).describe("Seconds that one firing may take, waits for approval included."),
}).prefault({});

export type CronConfig = z.output<typeof cronConfig>;

function isTimeZone(name: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone: name });
    return true;
  } catch {
    return false;
  }
}
