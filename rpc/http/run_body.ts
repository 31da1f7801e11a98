/** A run as the routes that start or continue one return it. */

import { z } from "zod";
import { isWaiting, type RunRow } from "../../runtime/journal/run_index.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import { maskDisplay, maskRun } from "../../runtime/runs/displays/display.ts";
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
export function bodyOfSettled(kernel: Kernel, { result, waitsFor }: SettledRun): RunBody {
  if (!waitsFor && isWaiting(result.status)) return bodyOfStored(kernel, kernel.control.find(result.run_id));

  const { secrets } = kernel;
  if (!waitsFor) return maskRun(result, secrets);

  // Nothing else in the result of a paused run comes from its script.
  const [output, stderr, files_changed] = secrets.mask([result.output, result.stderr, result.files_changed] as const);
  const displays = result.displays.map((one) => maskDisplay(one, secrets));
  const shown = { ...result, output, stderr, files_changed, displays };
  return withWaits(shown, secrets.mask(waitsFor.approvals), waitsFor.tool_calls);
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
