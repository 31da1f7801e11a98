/** A place where bash runs. It knows nothing of commands, timeouts or carried state: the tools build those on it. */
export interface TerminalBackend {
  /** What `~` means there. */
  readonly home: string;

  /** The names of the variables that its commands are given from the host, and that may be secrets. */
  readonly passthrough: readonly string[];

  /** Whether a folder is known not to be there. A backend that cannot tell at once says no. */
  lacksFolder(path: string): boolean;

  /**
   * Starts `bash -c script`, in any folder, with no start-up files and with `bash` as `$0`. Other users can see
   * `script`, so it must hold no secret. Throws the `ToolError` "unavailable" if bash cannot be started.
   */
  start(script: string, options: StartOptions): Promise<Shell>;

  /**
   * Has the process group that `pid` leads killed if the host dies or loses the machine. Dispose of the result once
   * the group is gone, as its number may be given out again.
   */
  guard(pid: number): Promise<Disposable>;
}

export interface StartOptions {
  signal: AbortSignal;
  /** It runs a user's command, which a backend may give a container of its own. Other shells all share one machine. */
  isCommand?: boolean;
  /** The script does nothing until it has input, and ends if that is empty. So another like it can be started early. */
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

  /** Resolves once nothing is left to kill. To be called when both outputs have ended. */
  gone(): Promise<void>;

  /** Kills bash and all that it started. Safe to call at any time, and more than once. */
  kill(): Promise<void>;
}
