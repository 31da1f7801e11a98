import { z } from "zod";

export const delegationConfig = z.strictObject({
  max_concurrent_children: z.int().min(1).default(3).describe("Children of one parent at work at once. Others wait."),
  max_iterations: z.int().min(1).default(50).describe("The most model calls for one child."),
  child_timeout_seconds: z.number().min(0).max(86_400).default(600).describe("A child's time limit. 0 means none."),
  max_spawn_depth: z.int().min(1).default(1).describe("How many generations of children there may be."),
  model: z.string().optional().describe("The children's model. By default, their parent's."),
  provider: z.string().optional().describe("That model's provider."),
  base_url: z.string().optional().describe("That model's endpoint."),
  api_key: z.string().optional().describe("The key for that endpoint."),
}).prefault({});

export type DelegationConfig = z.output<typeof delegationConfig>;
