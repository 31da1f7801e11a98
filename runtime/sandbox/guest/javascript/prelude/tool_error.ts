/** A failed tool call. `code` gives the kind of failure, and `tool` the name that was called. */
export class ToolError extends Error {
  code: string;
  tool: string | undefined;

  constructor(message?: string, code = "failed", tool?: string) {
    super(message);
    this.code = code;
    this.tool = tool;
  }
}
Object.defineProperty(ToolError.prototype, "name", { value: "ToolError", writable: true, configurable: true });
