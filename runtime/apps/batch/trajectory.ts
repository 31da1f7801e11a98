/** One line of a batch's output. Users keep these, so fields are only ever added. */

import type { Outcome } from "../agent/agent.ts";
import type { Tokens } from "../agent/model.ts";

export const FORMATS = ["sharegpt", "openai"] as const;
export type Format = typeof FORMATS[number];

export interface Turn {
  from: "system" | "human" | "gpt" | "tool";
  value: string;
}

export interface OpenAiMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
  reasoning_content?: string;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  name?: string;
}

export interface OpenAiTool {
  type: "function";
  function: { name: string; description: string; parameters: Record<string, unknown> };
}

/** A call that a script made. Its arguments and outcome are JSON text, so that every line has one schema. */
export interface ScriptCall {
  /** The model's call that ran the script. */
  tool_call_id: string;
  run_id: string;
  name: string;
  arguments: string;
  /** The result, or `{"error", "error_code"}`. */
  result: string;
  failed: boolean;
}

export interface ToolCounts {
  count: number;
  success: number;
  failure: number;
}

export interface Trajectory {
  /** Where the row stood among the valid rows, from 0, when it was run. */
  prompt_index: number;
  /** The row's own, or else its key. */
  id: string;
  row_key: string;
  /** In the `sharegpt` format. */
  conversations?: Turn[];
  /** In the `openai` format. */
  messages?: OpenAiMessage[];
  tools?: OpenAiTool[];
  metadata: { batch_num: number; timestamp: string; model: string };
  completed: boolean;
  /** The model was stopped for making only invalid calls. */
  partial: boolean;
  exit_reason: Outcome["exit_reason"];
  /** Why it did not complete. Empty, not null, so that a table gives the column its type from any line. */
  error: string;
  api_calls: number;
  tokens: Tokens;
  toolsets_used: string[];
  tool_stats: Record<string, ToolCounts>;
  tool_error_counts: Record<string, number>;
  reasoning_stats: { total_assistant_turns: number; turns_with_reasoning: number; turns_without_reasoning: number };
  script_calls: ScriptCall[];
  reward: number | null;
  /** Why the row's check gave no reward, or empty. */
  check_error: string;
}

/** A failure is tried again on resume. A row that ran out of turns is not: that is what the model made of it. */
export function hasFailed({ exit_reason }: Trajectory): boolean {
  return exit_reason === "error" || exit_reason === "interrupted";
}

/** A script that fails is still checked, but its reward does not count. */
export function scoreOf(trajectory: Trajectory): number | null {
  return hasFailed(trajectory) ? null : trajectory.reward;
}

/** Whether a model wrote it without ever reasoning. */
export function lacksReasoning(trajectory: Trajectory): boolean {
  return !hasFailed(trajectory) && trajectory.api_calls > 0 && trajectory.reasoning_stats.turns_with_reasoning === 0;
}
