/** How the changes that a run made to files are shown. */

import { z } from "zod";

export const fileChange = z.object({
  path: z.string().describe("Relative to the workspace, or absolute if it is outside."),
  change: z.enum(["created", "modified", "deleted"]),
});

export const runDiff = z.object({
  run_id: z.string(),
  files_changed: z.array(fileChange),
  diff: z.string().describe("A unified diff, as git prints it."),
  undone: z.boolean().describe("Whether these changes have been undone."),
});

export const runUndo = z.object({
  run_id: z.string(),
  restored: z.array(fileChange).describe("The changes that were undone."),
  not_restored: z.array(z.object({ path: z.string(), reason: z.string() })),
});

export type FileChange = z.output<typeof fileChange>;
export type RunDiff = z.output<typeof runDiff>;
export type RunUndo = z.output<typeof runUndo>;
