import type { Reply } from "../sandbox/run_channel.ts";

/** The run on whose behalf a request is made. The host supplies it; nothing in a request can name another. */
export interface Caller {
  /** Resolves to the result as JSON, or rejects with a `ToolError`. */
  callTool(tool: string, args: unknown): Promise<string>;
}

/** Turns the JSON that a script sent into a call, and the call's end into a reply. Never rejects. */
export type Bridge = (request: string, caller: Caller) => Promise<Reply>;
