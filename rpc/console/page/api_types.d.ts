/** The parts of the HTTP API's responses that the page reads. */

export interface Rights {
  may_approve: boolean;
  may_change_rules: boolean;
  toolsets: string[];
}

/** A run's arguments, other than its script and inputs. */
export interface RunOptions {
  toolsets?: string[];
  workspace?: string;
  /** The names of its caller's own tools, which the page cannot provide. */
  tools?: string[];
  [name: string]: unknown;
}

export interface Submission extends RunOptions {
  code: string;
  language: string;
  inputs?: unknown;
}

export interface Display {
  mime_type: string;
  data: string;
  name: string;
}

export interface Run {
  run_id: string;
  status: string;
  code: string;
  language: string;
  inputs: Record<string, unknown>;
  options: RunOptions;
  masked: boolean;
  engine: string | null;
  metadata?: Record<string, string>;
  workspace?: string;
  output: string;
  stderr: string;
  truncated: boolean;
  result: unknown;
  result_repr: string | null;
  displays: Display[];
  error: string | null;
  error_code: string | null;
  duration_seconds: number;
  resumable: boolean;
  calls: Call[];
  caller_tools?: string[];
  tool_calls?: ToolCall[];
  files_changed: { path: string; change: string }[];
  files_used: string[];
  file_errors: { path: string; operation: string; code: string; message: string }[];
}

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

export interface Diff {
  diff: string;
  undone: boolean;
}

export interface Undo {
  not_restored: { path: string; reason: string }[];
}

export interface WorkspaceFile {
  path: string;
  size: number;
}

export interface RunSummary {
  run_id: string;
  status: string;
  language: string;
  title: string;
  created_at: string;
  duration_seconds: number;
  tool_calls_made: number;
}

export interface Call {
  id: number;
  tool: string;
  arguments: unknown;
  status: string;
  result?: unknown;
  error?: { code: string; message: string };
  verdict?: string;
  reason?: string;
  started_at: string;
  duration_ms: number | null;
}

export type CallStart = Pick<Call, "id" | "tool" | "arguments"> & { at: string };
export type CallEnd = Pick<Call, "id" | "result" | "error"> & { at: string };

export interface Approval {
  id: string;
  run_id: string;
  call: number;
  tool: string;
  arguments: unknown;
  reason: string;
  catastrophic: boolean;
  question?: string;
  choices?: string[];
}

export type Reply = { decision: string } | { answer: string };

export type RunEvent =
  | { type: "output"; data: { stream: "stdout" | "stderr"; text: string } }
  | { type: "call"; data: CallStart }
  | { type: "result"; data: CallEnd }
  | { type: "approval"; data: Approval }
  | { type: "tool_call"; data: ToolCall }
  | { type: "end"; data: unknown };

export interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  const?: unknown;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Tool {
  name: string;
  toolset: string;
  description: string;
  effects: string[];
  input_schema: Schema;
  output_schema?: Schema;
}
