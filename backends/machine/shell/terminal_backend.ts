import type { MachineInfo } from "../../../runtime/tool/machine_info.ts";

/** Starts bash on a machine. The tools build commands, timeouts and carried state on top of it. */
export interface TerminalBackend {
  /** The home folder on the machine. */
  readonly home: string;

  /** The names of the host's variables that commands receive. Their values may be secrets. */
  readonly passthrough: readonly string[];

  /** Present if commands are to run in an OS sandbox. */
  readonly sandbox?: TerminalSandbox;

  /**
   * Starts `bash -c script`, in any folder, with no start-up files and with `bash` as `$0`. Other users can see
   * `script`, so it must hold no secret. Throws the `ToolError` "unavailable" if bash cannot be started.
   */
  start(script: string, options: StartOptions): Promise<Shell>;

  /**
   * Arranges for the process group that `pid` leads to be killed if the host dies or loses the machine. Dispose of the
   * result once the group is gone, because its id may be reused.
   */
  guard(pid: number): Promise<Disposable>;
}

export interface TerminalSandbox extends NonNullable<MachineInfo["sandbox"]> {
  /** A folder that no sandboxed command can reach. */
  readonly privateFolder: string;
  /** What to tell the caller, if a command's output suggests that the sandbox denied something. */
  explainDenial(output: string): string | undefined;
  /** Records the files that the kernel cannot protect. `revert` takes back later changes to them, and describes each. */
  snapshot(): { revert(): string[] } | undefined;
}

export interface StartOptions {
  signal: AbortSignal;
  /** What an approval allows beyond the sandbox: to write in these folders too, or everything. */
  escape?: "all" | readonly string[];
  /** Whether what the shell starts will go on after Talaria has ended. */
  outlivesHost?: boolean;
  /** Whether the shell runs a user's command. A backend may give that its own container; other shells share one. */
  isCommand?: boolean;
  /**
   * Whether the script does nothing until it has input, and exits on empty input. A spare can then be started early.
   */
  waitsForInput?: boolean;
}

/** A running bash, and the processes that it starts. */
export interface Shell {
  readonly stdin: WritableStream<Uint8Array>;
  /** Both outputs may stay open for as long as any process holds them, which can be long after bash has exited. */
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;

  /**
   * The status of bash itself, 128 + n after signal n. By then, all that it wrote is ready to be read.
   * If the machine is lost first, it rejects with the `ToolError` "outcome_unknown".
   */
  readonly exited: Promise<number>;

  /** Once it has exited, whether a signal ended it. A backend that cannot tell leaves this out. */
  readonly signalled?: boolean;

  /** Whether any of its processes is running. A backend that cannot tell at once leaves this out. */
  hasJobs?(): boolean;

  /** An idle shell does not keep the host from exiting. A backend whose connection does so anyway leaves this out. */
  setIdle?(isIdle: boolean): void;

  /** Resolves once all of its processes have ended. Call it after both outputs have ended. */
  gone(): Promise<void>;

  /** Kills bash and all that it started. Safe to call at any time, and more than once. */
  kill(): Promise<void>;
}
