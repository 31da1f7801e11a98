/** The parts of the HTTP API's responses that the page reads. */

export interface Script {
  code: string;
  language: string;
  inputs?: unknown;
}

export interface Display {
  mime_type: string;
  data: string;
  name: string;
}

export interface Run extends Script {
  run_id: string;
  status: string;
  result: unknown;
  result_repr: string | null;
  displays: Display[];
  error: string | null;
  error_code: string | null;
  duration_seconds: number;
  resumable: boolean;
  calls: Call[];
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
  | { type: "output"; data: { stream: string; text: string } }
  | { type: "call"; data: CallStart }
  | { type: "result"; data: CallEnd }
  | { type: "approval"; data: Approval }
  | { type: "end"; data: unknown };

export interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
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
