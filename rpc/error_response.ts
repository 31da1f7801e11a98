import type { ErrorCode, ToolError } from "../runtime/tool_error.ts";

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

export function errorResponse({ code, message }: ToolError): Response {
  return Response.json({ error: { code, message } }, { status: STATUS[code] });
}
