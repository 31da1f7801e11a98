import { StoreError } from "../runtime/journal/store/store_error.ts";
import type { ErrorCode, ToolError } from "../runtime/lib/errors.ts";
import { stringifyJson } from "../runtime/lib/json.ts";
import { ConflictError } from "../runtime/runs/run_control.ts";
import { QueueFullError } from "../runtime/sandbox/scheduler.ts";
import { PathConflictError } from "../runtime/tool/file_trees.ts";

const STATUS: Record<ErrorCode, number> = {
  invalid_arguments: 400,
  denied: 403,
  not_enabled: 403,
  unknown_tool: 404,
  not_found: 404,
  timeout: 408,
  outcome_unknown: 409,
  limit_exceeded: 413,
  failed: 422,
  unavailable: 424,
};

/** An error of the HTTP API itself, as opposed to a tool's. */
export class HttpError extends Error {
  readonly status: number;
  readonly code: string;
  readonly headers: Record<string, string>;

  constructor(status: number, code: string, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.headers = headers;
  }
}

/** Unlike `Response.json`, this keeps integers of any size. */
export function jsonResponse(body: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(stringifyJson(body), { status, headers: { "content-type": "application/json", ...headers } });
}

export function errorResponse(error: ToolError | HttpError): Response {
  const { status, code, message, headers } = error instanceof HttpError ? error : asHttp(error);
  return jsonResponse({ error: { code, message } }, status, headers);
}

function asHttp(error: ToolError): HttpError {
  if (error instanceof QueueFullError) return new HttpError(429, error.code, error.message, { "retry-after": "1" });
  if (error instanceof ConflictError || error instanceof PathConflictError) {
    return new HttpError(409, "conflict", error.message);
  }

  // The dispatcher wraps a store error that fails a single tool call.
  const fault = [error, error.cause].find((thrown) => thrown instanceof StoreError)?.fault;
  if (fault === undefined) return new HttpError(STATUS[error.code], error.code, error.message);

  const headers: Record<string, string> = fault === "locked" ? { "retry-after": "5" } : {};
  return new HttpError(fault === "damaged" ? 500 : 507, error.code, error.message, headers);
}
