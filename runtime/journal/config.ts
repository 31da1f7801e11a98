import { z } from "zod";

export const journalConfig = z.strictObject({
  retention_days: z.number().min(0).default(30)
    .describe("Days that a run is kept after it ends. 0 keeps every run. One that awaits approval is always kept."),
  max_size_mb: z.number().min(0).default(1024)
    .describe("Past this size of all runs and their folders, the oldest finished runs are removed. 0 sets no limit."),
  max_undo_mb: z.number().min(0).default(256)
    .describe("The most that one run keeps of the files that it overwrites or removes, for undo. 0 keeps nothing."),
  synchronous: z.enum(["normal", "full"]).default("normal")
    .describe("normal survives the death of the process. full survives a loss of power too, and is slower."),
}).prefault({});

export type JournalConfig = z.output<typeof journalConfig>;
