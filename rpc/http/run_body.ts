/** A run as the routes that start or continue one return it. */

import { z } from "zod";
import { isWaiting, type RunRow } from "../../runtime/journal/run_index.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import { keepSpelling } from "../../runtime/lib/json_spelling.ts";
import { maskRun } from "../../runtime/runs/displays/display.ts";
import { approvalView, toolCallView, workspaceId } from "../../runtime/runs/run_schemas.ts";
import { runResult } from "../../runtime/runs/script.ts";
import type { SettledRun } from "../../runtime/runs/waits/held_run.ts";
import { json } from "./route.ts";

const runBody = runResult.extend({
  workspace: workspaceId,
  approvals: z.array(approvalView).optional().describe("What it waits for, if it is awaiting_approval."),
  tool_calls: z.array(toolCallView).optional().describe("The calls to your tools that it waits for, if any."),
}).meta({ id: "Run" });

type RunBody = z.output<typeof runBody>;

export const runResponses = {
  200: json(runBody, "The run has ended, or awaits approval or tool results."),
  202: json(runBody, "The run is accepted."),
};

/** For a run that has just paused or ended in this process. It reads the store only if the run was released. */
export function bodyOfSettled(kernel: Kernel, settled: SettledRun): RunBody {
  const { waitsFor, ...result } = settled;
  if (!waitsFor && isWaiting(result.status)) return bodyOfStored(kernel, kernel.control.find(result.run_id));

  const shown = maskRun(keepSpelling(settled, result), kernel.secrets);
  return waitsFor ? withWaits(shown, kernel.secrets.mask(waitsFor.approvals), waitsFor.tool_calls) : shown;
}

export function bodyOfStored({ viewer, journal: { waits }, secrets }: Kernel, run: RunRow): RunBody {
  const result = viewer.result(run);
  if (!isWaiting(run.status)) return result;

  return withWaits(result, secrets.mask(waits.promptsOf(run.number)), waits.toolCallsOf(run.number));
}

/** The input of a tool call is not masked, because the caller acts on it. */
function withWaits(result: RunBody, approvals: RunBody["approvals"], tool_calls: RunBody["tool_calls"] = []): RunBody {
  return {
    ...result,
    ...result.status === "awaiting_approval" && { approvals },
    ...(result.status === "awaiting_tool_results" || tool_calls.length > 0) && { tool_calls },
  };
}
