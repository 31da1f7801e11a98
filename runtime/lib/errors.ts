export const ERROR_CODES = [
  "unknown_tool",
  "not_enabled",
  "unavailable",
  "invalid_arguments",
  "not_found",
  "denied",
  "limit_exceeded",
  "timeout",
  "outcome_unknown",
  "failed",
] as const;

export type ErrorCode = typeof ERROR_CODES[number];

/** A failed tool call. The message gives the cause and a hint, so that a model can recover. */
export class ToolError extends Error {
  override name = "ToolError";
  readonly code: ErrorCode;
  /** The tool that was called. Dispatch fills it in. */
  readonly tool: string | undefined;

  constructor(code: ErrorCode, message: string, options: ErrorOptions & { tool?: string } = {}) {
    super(message, options);
    this.code = code;
    this.tool = options.tool;
  }

  /** Wraps any thrown value as the failure of a call to `tool`. */
  static from(thrown: unknown, tool?: string): ToolError {
    if (thrown instanceof ToolError && thrown.tool === tool) return thrown;

    const code = thrown instanceof ToolError ? thrown.code : "failed";
    return new ToolError(code, messageOf(thrown), { tool, cause: thrown });
  }
}

/** A child process exited during a request, so it could not clean up. */
export class ProcessDiedError extends ToolError {}

/** Why a call's signal aborts if its script has cancelled it, and is itself still running. */
export class CancelledByScriptError extends Error {}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** Returns the result of synchronous `work`, or `undefined` if it throws. */
export function unlessThrown<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
