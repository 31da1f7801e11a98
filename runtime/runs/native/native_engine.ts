import type { Job } from "../../process/frames.ts";
import type { ScriptHost, ScriptOutcome } from "../../sandbox/run_channel.ts";
import type { Scope } from "../../tool/scope.ts";

export type NativeJob = Pick<Job, "code" | "inputs" | "maxParallelCalls">;

export interface NativeRun {
  /** The interpreter: a name on the site's PATH, or a path there. */
  python: string;
  host: ScriptHost;
  /** Its site has been reached. */
  scope: Scope;
  signal: AbortSignal;
}

/** Runs Python outside the sandbox, where a scope's commands run. */
export interface NativeEngine {
  /** The tool whose powers such a script has. A scope that lacks it cannot use the engine. */
  readonly tool: string;

  /**
   * Rejects with the signal's reason, or with a `ToolError` if there is no interpreter or it is lost. However it
   * settles, the script's processes have ended.
   */
  run(job: NativeJob, run: NativeRun): Promise<ScriptOutcome>;
}
