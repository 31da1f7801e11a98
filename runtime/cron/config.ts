import { z } from "zod";

export const cronConfig = z.strictObject({}).prefault({});

export type CronConfig = z.output<typeof cronConfig>;
