import type { RunIndex, RunRow } from "../journal/run_index.ts";
import { progressOf, readRequest, retakePoint } from "./recording.ts";

interface Resumption {
  /** Why it cannot be resumed, if it cannot. */
  obstacle?: string;
  needsRetry?: boolean;
  /** The position that the script is taken back to, to be told something else. */
  retakeFrom?: number;
}

/** Whether a run whose script can be repeated may go on from where it stopped, and how. */
export function resumption(index: RunIndex, run: RunRow): Resumption {
  const { outsideState, hasFiles, crash } = progressOf(run);

  if (outsideState) {
    return { obstacle: `The run had ${outsideState} open, whose state is not in the journal. Start a new run.` };
  }
  if (hasFiles && run.status !== "success" && readRequest(index, run).script.atomic) {
    return { obstacle: "The run was atomic, so its changes were undone when it stopped. Start a new run." };
  }
  if (run.status === "interrupted" || run.status === "awaiting_approval") return {};
  if (run.status === "error" && crash) return { needsRetry: crash === "needs retry" };

  const retakeFrom = retakePoint(index, run);
  if (retakeFrom !== undefined) return { needsRetry: true, retakeFrom };
  return { obstacle: `The run has ended with ${run.status}, so there is nothing to resume. Start a new run.` };
}
