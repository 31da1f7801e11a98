import { z } from "zod";
import { BATCH_PLATFORM, PRESETS } from "../presets.ts";
import { MAX_GROUP_SIZE } from "./mod.ts";

const count = z.int().min(1);

/** What a caller may change. Where Atropos has a name for the same thing, it is used. */
export const settingsSchema = z.object({
  group_size: count.max(MAX_GROUP_SIZE).default(4).describe("Rollouts of each row."),
  total_steps: count.nullable().default(null).describe("How many rows to run, from the first. By default, all."),
  max_num_workers: count.max(256).default(4).describe("Rollouts under way at once."),
  max_turns: count.default(10).describe("The most model calls in one rollout."),
  max_token_length: count.nullable().default(null).describe("The most tokens in one reply of the model."),
  temperature: z.number().min(0).max(2).nullable().default(null).describe("For OpenAI-compatible endpoints."),
  model: z.string().min(1).nullable().default(null).describe("By default, the caller's model, or else the config's."),
  toolsets: z.array(z.string()).min(1).default([...PRESETS[BATCH_PLATFORM]!])
    .describe("For the rows that name none. A row never gets a tool that the caller lacks."),
});

export type Settings = z.output<typeof settingsSchema>;
