import { z } from "zod";
import type { Rules } from "../../runtime/policy/rules.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { type CallHistory, HISTORY_LENGTH } from "./call_history.ts";

interface Deps {
  history: CallHistory;
  /** The operator's rules as they now stand, masked. */
  rules(): Rules["lists"];
  /** The Deno flags of each process that serves a scope's tools. */
  permissions(scope: Scope): Record<string, string[]>;
}

const patterns = z.array(z.string());

/** The `debugging` toolset. */
export function debuggingTools({ history, rules, permissions }: Deps): Tool[] {
  const calls = defineTool({
    name: "debug_calls",
    description: "List the latest tool calls of this run or session, oldest first, each with its verdict and timing.",
    effects: [],
    input: z.strictObject({ limit: z.int().min(1).max(HISTORY_LENGTH).default(20).describe("How many to list.") }),
    output: z.object({
      calls: z.array(z.object({
        run_id: z.string(),
        call: z.int(),
        tool: z.string(),
        arguments: z.unknown().describe("As JSON text, cut short, if they are long."),
        verdict: z.string().optional().describe("allow or deny; or once, session or always after a question."),
        reason: z.string().optional(),
        error: z.object({ code: z.string(), message: z.string() }).optional(),
        duration_ms: z.number(),
      })),
    }),
    run: ({ limit }, { scope }) => ({ calls: history.latest(scope, limit) }),
  });

  const policy = defineTool({
    name: "debug_policy",
    description: "Show the policy in force: the enabled tools, the operator's rules, and the Deno permissions.",
    effects: [],
    input: z.strictObject({}),
    output: z.object({
      workspace: z.string(),
      safe: z.boolean(),
      tools: z.array(z.string()),
      rules: z.object({ always_deny: patterns, always_allow: patterns, require_confirmation: patterns }),
      permissions: z.record(z.string(), z.array(z.string())).describe("The Deno flags of each process."),
    }),
    run: (_args, { scope }) => ({
      workspace: scope.machine.workspace,
      safe: scope.enabled.safe,
      tools: [...scope.enabled.tools.keys()],
      rules: rules(),
      permissions: permissions(scope),
    }),
  });

  return [calls, policy];
}
