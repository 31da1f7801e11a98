import type { Job } from "../../process/frames.ts";
import type { RunRequest } from "../recording.ts";

/** The most calls that a script with its caller's tools has open at once. Further ones wait their turn. */
export const MAX_OPEN_CALLS = 10_000;

/**
 * The caller is given all of a script's calls together. The guest therefore holds none back, and the host applies
 * `max_parallel_calls` to the other tools.
 */
export function callLimitsOf(request: RunRequest): Pick<Job, "maxParallelCalls" | "reportsBlocking"> {
  return request.caller_tools
    ? { maxParallelCalls: MAX_OPEN_CALLS, reportsBlocking: true }
    : { maxParallelCalls: request.max_parallel_calls };
}
