/** What the server says about runs. The fields have the names of the HTTP API. */

export type ErrorCode =
  | "unknown_tool"
  | "not_enabled"
  | "unavailable"
  | "invalid_arguments"
  | "not_found"
  | "denied"
  | "limit_exceeded"
  | "timeout"
  | "outcome_unknown"
  | "failed";

export type RunStatus =
  | "queued"
  | "running"
  | "awaiting_approval"
  | "awaiting_tool_results"
  | "success"
  | "error"
  | "timeout"
  | "interrupted";

export interface Run {
  run_id: string;
  status: RunStatus;
  /** What the script printed to stdout. */
  output: string;
  stderr: string;
  /** The script's last expression, if it is JSON data. An integer beyond 2^53 is a `bigint`. */
  result: unknown;
  /** The last expression as text, if it is not JSON data. */
  result_repr: string | null;
  /** What the script showed with `display()` or `plt.show()`. */
  displays: Display[];
  /** The traceback, or why the run was stopped. */
  error: string | null;
  error_code: ErrorCode | null;
  engine: "wasm" | "native" | null;
  /** Whether the middle of the output was dropped. */
  truncated: boolean;
  files_changed: FileChange[];
  tool_calls_made: number;
  duration_seconds: number;
  /** The id of its workspace, if it was given `files` or `workspace`. */
  workspace?: string;
  /** The prompts that it is waiting on. */
  approvals?: Approval[];
  /** The calls to your tools that it is waiting on. */
  tool_calls?: ToolCall[];
}

export interface RunDetail extends Run {
  /** The names of the tools that the run was given. */
  caller_tools?: string[];
  language: string;
  code: string;
  inputs: Record<string, unknown>;
  metadata: Record<string, string>;
  created_at: string;
  resumable: boolean;
  not_resumable_reason?: string;
  /** Present if the run was interrupted because someone cancelled it. */
  cancelled?: true;
  calls: RecordedCall[];
  files_used: string[];
  file_errors: { path: string; operation: string; code: string; message: string }[];
  /** The run's other arguments, such as `timeout` and `toolsets`. */
  options: Record<string, unknown>;
  /** Whether a secret is masked in `code`, `inputs` or `options`. */
  masked: boolean;
}

export interface RunSummary
  extends Pick<RunDetail, "run_id" | "status" | "language" | "created_at" | "duration_seconds" | "tool_calls_made"> {
  /** The script's first line after its imports. */
  title: string;
  metadata: Record<string, string>;
}

export interface RunPage {
  runs: RunSummary[];
  /** Pass it as `cursor` for older runs. */
  next_cursor: string | null;
}

export interface RecordedCall {
  id: number;
  tool: string;
  arguments: unknown;
  status: string;
  result?: unknown;
  error?: { code: ErrorCode; message: string };
  verdict?: string;
  reason?: string;
  started_at: string;
  duration_ms: number | null;
}

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

export interface Approval {
  id: string;
  run_id: string;
  tool: string;
  arguments: unknown;
  reason: string;
  /** The call could wipe a disk, the root or a home directory. Let only a person approve it. */
  catastrophic: boolean;
  /** Present if the run wants an answer in words, and not a decision. */
  question?: string;
  choices?: string[];
}

export interface Display {
  mime_type: string;
  /** Base64. */
  data: string;
  name: string;
}

export interface FileChange {
  path: string;
  change: "created" | "modified" | "deleted";
}

export interface RunDiff {
  run_id: string;
  files_changed: FileChange[];
  /** A unified diff, as git prints it. */
  diff: string;
  undone: boolean;
}

export interface RunUndo {
  run_id: string;
  restored: FileChange[];
  not_restored: { path: string; reason: string }[];
}
