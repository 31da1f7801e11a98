import type { Job } from "../../process/frames.ts";
import type { ScriptOutcome } from "../../sandbox/run_channel.ts";
import type { Scope } from "../../tool/scope.ts";
import type { NativeChange } from "../file_service.ts";
import type { RunScriptHost } from "../script_host.ts";

/** It is sent whole, as JSON. `_prepare` in `talaria_native/script.py` receives it. */
export interface NativeJob
  extends
    Pick<Job, "code" | "scriptPath" | "hasStdin" | "inputs">,
    Pick<Job, "maxParallelCalls" | "reportsBlocking" | "keep" | "hasPackages" | "scoring"> {
  /** The script gets the packages that Talaria installs, and none of the interpreter's own. */
  isManaged: boolean;
  /** If the script fails, its files will be rolled back. */
  isAtomic: boolean;
  /** Absent if the interpreter inherits the right zone. */
  timeZone?: string;
  temporaryFolder?: string;
}

/** The process of a session. It is stopped between runs, and ends when it is disposed of, or with the host. */
export interface KeptInterpreter extends AsyncDisposable {
  /** Whether it can take another job. */
  readonly alive: boolean;
  /** About how much of this machine's memory it takes. */
  readonly localBytes: number;
}

/** What a session had in the sandbox. The host passes it on unread. */
export interface MovedSession {
  /** JSON. */
  manifest: string;
  pickles: readonly Uint8Array[];
}

export interface NativeRun {
  /** The interpreter: a name on the machine's PATH, or a path there. */
  python: string;
  host: RunScriptHost;
  /** The scope's machine is already connected. */
  scope: Scope;
  signal: AbortSignal;
  /** Called when the script stops using the processor, and when it starts again. */
  onActivity(isComputing: boolean): void;
  /** Awaited before the script changes a file, or another program does so for it. If it rejects, the change fails. */
  onChange(change: NativeChange | { action: "command" }): Promise<void>;
  /** Present if the job is to `keep` its interpreter. */
  session?: {
    /** The one that an earlier run has kept. */
    interpreter?: KeptInterpreter;
    moved?: MovedSession;
    /** Called with a new interpreter, once that has the session's variables. */
    keep(interpreter: KeptInterpreter): void;
  };
}

/** Runs Python outside the sandbox, where a scope's commands run. */
export interface NativeEngine {
  /** The tool that can do whatever such a script can. A scope without that tool cannot use the engine. */
  readonly tool: string;

  /**
   * Rejects with the signal's reason, or with a `ToolError` if the interpreter is missing or dies. Either way, the
   * script's processes have ended when it settles, except for an interpreter that is kept.
   */
  run(job: NativeJob, run: NativeRun): Promise<ScriptOutcome>;
}
