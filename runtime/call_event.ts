import type { Scope } from "./scope.ts";
import type { Intent } from "./tool.ts";
import type { ErrorCode } from "./tool_error.ts";

/** One finished call, as dispatch reports it. Nothing in it is masked yet. */
export interface CallEvent {
  run_id: string;
  call: number;
  tool: string;
  arguments: unknown;
  /** The policy's verdict, or the answer to its question. Absent if the call was refused before it was judged. */
  verdict?: string;
  reason?: string;
  error?: { code: ErrorCode; message: string };
  duration_ms: number;
}

/** What is too large to keep with the event. */
export interface CallDetail {
  /** Present if the tool was set to work. */
  intent?: Intent;
  result?: unknown;
}

export type CallObserver = (event: CallEvent, scope: Scope, detail: CallDetail) => void;
