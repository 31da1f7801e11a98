import { z } from "zod";
import { timeoutSeconds } from "../config/timeout_seconds.ts";
import { MIB } from "../lib/limits.ts";

export const codeExecutionConfig = z.strictObject({
  timeout: timeoutSeconds.default(300)
    .describe("Seconds that a run may take, not counting time blocked on a sandbox, an approval or a caller's tool."),
  max_tool_calls: z.int().min(0).default(10_000)
    .describe("The most tool calls in one run. 0 means no limit."),
  max_parallel_calls: z.int().min(1).max(1024).default(32)
    .describe("The most calls of one run that are under way at once. Further ones wait their turn."),
  max_output_bytes: z.int().min(100).max(16 * MIB).default(MIB)
    .describe("How much of stdout, and of stderr, a result keeps: the head and the tail, with a notice between."),
  tool_result_timeout: timeoutSeconds.default(3600)
    .describe("Seconds that a run waits for the next result from its caller's tools, before it ends with timeout."),
  keep_process_seconds: z.number().min(0).max(3600).default(10)
    .describe("Seconds that a waiting run keeps its process. A later answer has the run replayed from the journal."),
  kernel_idle_timeout: timeoutSeconds.default(1800)
    .describe("Seconds that a session keeps its variables with no run."),
  max_session_kernels: z.int().min(1).default(256)
    .describe("The most sessions at once. A new one takes the place of the one that has been idle longest."),
  native_python: z.string().min(1).default("python3")
    .describe("The native engine's Python, 3.9 or later: a name on the terminal backend's PATH, or a path there."),
  max_native_runs: z.int().min(1).default(16)
    .describe("The most runs on the native engine at once. Further ones wait their turn."),
}).prefault({});

export type CodeExecutionConfig = z.output<typeof codeExecutionConfig>;
