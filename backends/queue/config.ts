import { z } from "zod";

export const queueConfig = z.strictObject({
  name: z.string().regex(/^[\w.-]+$/, "Use letters, digits, dots, - and _").default("talaria")
    .describe("Batches and workers meet under this name."),
  lease_seconds: z.number().min(1).max(3600).default(15)
    .describe("How long a worker may be silent before its rows go to another."),
}).prefault({});

export type QueueConfig = z.output<typeof queueConfig>;
