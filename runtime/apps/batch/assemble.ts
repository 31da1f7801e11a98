import type { Kernel } from "../../kernel.ts";
import { type EnabledTools, listOf } from "../../tool/scope.ts";
import type { ToolSchema } from "../../tool/user_tool.ts";
import type { Agent, Outcome } from "../agent/agent.ts";
import type { Message, ToolMessage } from "../agent/message.ts";
import { splitReasoning } from "../agent/split_reasoning.ts";
import { basePrompt } from "../agent/system_prompt.ts";
import type { Job } from "./job.ts";
import { maskMessage } from "./mask_message.ts";
import { openAiFormat } from "./open_ai_format.ts";
import { scriptCallsOf } from "./script_calls.ts";
import { shareGptTurns, systemTurn } from "./share_gpt.ts";
import type { ToolCounts, Trajectory } from "./trajectory.ts";

export type Score = Pick<Trajectory, "reward" | "check_error">;
export const UNSCORED: Score = { reward: null, check_error: "" };

interface Attempt {
  job: Job;
  enabled: EnabledTools;
  model: string;
  outcome: Outcome;
  score: Score;
}

export interface Sources extends Pick<Kernel, "registry" | "journal" | "viewer" | "secrets"> {
  agent: Agent;
  /** Those that have been written, by their tools. */
  systemTurns: WeakMap<ToolSchema[], string>;
}

/** What happened to a row, as its line of the output. */
export function trajectoryOf({ job, enabled, model, outcome, score }: Attempt, sources: Sources): Trajectory {
  const { exit_reason, error, api_calls, tokens } = outcome;
  const { secrets } = sources;

  const said: Message[] = [{ role: "user", content: job.row.prompt }, ...outcome.messages];
  const messages = said.map((message) => maskMessage(message, secrets));
  const results = messages.filter((message) => message.role === "tool");
  const tools = sources.agent.offers.for(enabled, messages);
  const counts = countsByTool(results, sources.registry);

  return {
    prompt_index: job.index,
    id: String(job.row.id ?? job.key),
    row_key: job.key,
    ...job.format === "openai"
      ? openAiFormat(basePrompt(enabled), messages, tools)
      : { conversations: shareGptTurns(sources.systemTurns.getOrInsertComputed(tools, systemTurn), messages) },
    metadata: {
      batch_num: job.batch,
      timestamp: Temporal.Now.plainDateTimeISO().toString({ fractionalSecondDigits: 6 }),
      model,
    },
    completed: exit_reason === "completed",
    partial: exit_reason === "invalid_calls",
    exit_reason,
    error: secrets.mask(error ?? ""),
    api_calls,
    tokens,
    toolsets_used: listOf(enabled),
    tool_stats: Object.fromEntries(counts),
    tool_error_counts: Object.fromEntries(counts.map(([name, { failure }]) => [name, failure])),
    reasoning_stats: reasoningStats(messages),
    script_calls: scriptCallsOf(results, sources),
    ...secrets.mask(score),
  };
}

/** All lines must have the same keys, so tools that come and go count under their toolset, which is always there. */
function countsByTool(results: readonly ToolMessage[], { tools, sources }: Kernel["registry"]): [string, ToolCounts][] {
  const shifting = sources.toolsets;
  const keyOf = (name: string) => shifting.find((toolset) => toolset === tools.get(name)?.toolset) ?? name;

  const byKey = Map.groupBy(results, ({ name }) => keyOf(name));
  const steady = [...tools.keys()].filter((name) => keyOf(name) === name);
  return [...steady, ...shifting].map((key) => [key, countsOf(byKey.get(key) ?? [])]);
}

function countsOf(own: readonly ToolMessage[]): ToolCounts {
  const failure = own.filter(({ failed }) => failed).length;
  return { count: own.length, success: own.length - failure, failure };
}

function reasoningStats(messages: readonly Message[]): Trajectory["reasoning_stats"] {
  const turns = messages.filter((message) => message.role === "assistant");
  const reasoned = turns.filter((turn) => splitReasoning(turn).reasoning !== "").length;

  return {
    total_assistant_turns: turns.length,
    turns_with_reasoning: reasoned,
    turns_without_reasoning: turns.length - reasoned,
  };
}
