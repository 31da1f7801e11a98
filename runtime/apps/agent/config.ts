import { z } from "zod";

/** The keys of `agent` that the loop reads. */
export const agentConfig = z.object({
  max_turns: z.int().min(1).default(90).describe("The most model calls for one message of a chat."),
  max_result_bytes: z.int().min(1000).default(50_000).describe("How much of a tool's result a model is shown."),
  max_tools: z.int().min(1).default(60).describe("With more tools than this, a model is sent three, and searches."),
  system_prompt: z.string().optional().describe("Added to the system prompt of chats."),
});

export type AgentConfig = z.output<typeof agentConfig>;
