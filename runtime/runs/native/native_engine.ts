import type { Job } from "../../process/frames.ts";
import type { ScriptHost, ScriptOutcome } from "../../sandbox/run_channel.ts";
import type { Scope } from "../../tool/scope.ts";

/** It is sent whole, as JSON. `_prepare` in `talaria_native/script.py` receives it. */
export type NativeJob = Pick<Job, "code" | "inputs" | "maxParallelCalls" | "hasPackages"> & {
  /** The script gets the packages that Talaria installs, and none of the interpreter's own. */
  isManaged: boolean;
};

export interface NativeRun {
  /** The interpreter: a name on the machine's PATH, or a path there. */
  python: string;
  host: ScriptHost;
  /** The scope's machine is already connected. */
  scope: Scope;
  signal: AbortSignal;
  /** Called when the script stops using the processor, and when it starts again. */
  onActivity(isComputing: boolean): void;
}

/** Runs Python outside the sandbox, where a scope's commands run. */
export interface NativeEngine {
  /** The tool that can do whatever such a script can. A scope without that tool cannot use the engine. */
  readonly tool: string;

  /**
   * Rejects with the signal's reason, or with a `ToolError` if the interpreter is missing or dies. Either way, the
   * script's processes have ended when it settles.
   */
  run(job: NativeJob, run: NativeRun): Promise<ScriptOutcome>;
}
