/** How runs are shown, by the library, the command line and the HTTP API alike. */

import { z } from "zod";
import { STATUSES } from "../journal/run_index.ts";
import { ERROR_CODES } from "../lib/errors.ts";
import { runResult, scriptRequest } from "./script.ts";

const time = z.iso.datetime();
const cutShort = "If it is long, its JSON text cut short.";

const metadata = z.record(z.string(), z.string()).describe("The labels that the run was sent with.");
export const workspaceId = z.string().optional().describe("The id of its workspace, if that was created over HTTP.");

const runSummary = z.object({
  run_id: z.string(),
  status: z.enum(STATUSES),
  language: z.string(),
  title: z.string().describe("The script's first line after its imports."),
  created_at: time,
  duration_seconds: z.number(),
  tool_calls_made: z.int(),
  metadata,
  workspace: workspaceId,
});

export const runPage = z.object({
  runs: z.array(runSummary),
  next_cursor: z.string().nullable().describe("Pass it as cursor for older runs."),
});

const callView = z.object({
  id: z.int(),
  tool: z.string(),
  arguments: z.unknown().describe(cutShort),
  status: z.enum(["running", "awaiting_approval", "awaiting_tool_results", "success", "error", "interrupted"]),
  result: z.unknown().optional().describe(cutShort),
  error: z.object({ code: z.enum(ERROR_CODES), message: z.string() }).optional(),
  verdict: z.string().optional().describe("ask or deny; or the answer to the question. Absent if plainly allowed."),
  reason: z.string().optional(),
  started_at: time,
  duration_ms: z.number().nullable(),
});

export const approvalView = z.object({
  id: z.string(),
  run_id: z.string(),
  call: z.int().describe("The id of the call within its run."),
  tool: z.string(),
  arguments: z.unknown(),
  reason: z.string(),
  catastrophic: z.boolean().describe("The call could wipe a disk, the root or a home directory."),
  question: z.string().optional().describe("Present if the run wants an answer in words, and not a decision."),
  choices: z.array(z.string()).optional().describe("Answers to offer for the question. Any other text will do too."),
  created_at: time,
});

export const toolCallView = z.object({
  id: z.string().describe("Give it with the result. It stays the same if the server restarts."),
  name: z.string(),
  input: z.record(z.string(), z.unknown()),
});

export const runDetail = runResult.extend({
  language: z.string(),
  code: z.string(),
  inputs: z.record(z.string(), z.unknown()),
  metadata,
  workspace: workspaceId,
  options: scriptRequest.pick({ timeout: true, session: true, reset: true, atomic: true, engine: true, packages: true })
    .extend({ toolsets: z.array(z.string()) }).describe("Send these with the script to run it again in the same way."),
  caller_tools: z.array(z.string()).optional().describe("The names of the tools that its caller declared, if any."),
  masked: z.boolean().describe("Whether a secret is masked in code, inputs or options, so that they are not what ran."),
  created_at: time,
  resumable: z.boolean().describe("Whether resume takes it: with retry, if it ended on outcome_unknown."),
  cancelled: z.literal(true).optional().describe("Present if it is interrupted because someone cancelled it."),
  not_resumable_reason: z.string().optional()
    .describe("Present if its journal no longer holds, so that it can be neither resumed nor replayed."),
  calls: z.array(callView),
  files_used: z.array(z.string()).describe("Each path that the script opened, looked at or changed by itself."),
  file_errors: z.array(z.object({ path: z.string(), operation: z.string(), code: z.string(), message: z.string() }))
    .describe("The last 100 paths on which the script's latest operation failed, even if it caught the error."),
  approvals: z.array(approvalView).describe("The questions that the run is waiting on."),
  tool_calls: z.array(toolCallView).optional().describe("The calls to its caller's tools that it waits for, if any."),
});

export type RunSummary = z.output<typeof runSummary>;
export type RunPage = z.output<typeof runPage>;
export type CallView = z.output<typeof callView>;
export type ApprovalView = z.output<typeof approvalView>;
export type RunDetail = z.output<typeof runDetail>;

export interface RunEvent {
  /** Its position in the journal. */
  id: number;
  event: "output" | "call" | "result" | "approval" | "tool_call" | "tool_call_cancelled" | "end";
  data: unknown;
}
