import type { Reply } from "../sandbox/run_channel.ts";

/** Carries a script's calls to its run. `rpc/bridge.ts` implements it. */
export interface Bridge {
  connect(run: BridgedRun): BridgeConnection;
}

export interface BridgedRun {
  /** Resolves to the result as JSON, or rejects with a `ToolError`. */
  callTool(id: number, tool: string, args: unknown): Promise<string>;
}

export interface BridgeConnection extends Disposable {
  /** Answers the JSON that a script sent for one call. Never rejects. */
  call(id: number, frame: string): Promise<Reply>;
}
