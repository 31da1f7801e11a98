/** A folder of the host, and its path on another machine. */
export interface Bind {
  here: string;
  there: string;
}

/** The OS sandbox around local commands. */
export interface SandboxStatus {
  /** Whether a test command was confined. */
  active: boolean;
  /** What enforces it; or, if it is not active, why not. */
  summary: string;
  /** The protections that this machine cannot give, one sentence each. */
  lacks: string[];
}

/** Where a principal's commands run and its files are, as far as the kernel needs to know. */
export interface MachineInfo {
  readonly backend: string;

  /** Absolute paths on that machine. On a remote backend they are a guess until `reach` has resolved. */
  readonly workspace: string;
  readonly home: string;

  /**
   * On the local backend, where Talaria puts this owner's temporary files. No other owner can read it. It is created
   * when it is asked for, and is absent if that fails.
   */
  readonly temporaryFolder?: string;
  /** The same for what the owner's scripts and commands create. It is another folder if `TMPDIR` is on another disk. */
  readonly tmpdir?: string;

  /** Present if commands are to run in an OS sandbox. */
  readonly sandbox?: {
    /** Starts it on first use, and checks that it holds. */
    status(): Promise<SandboxStatus>;
    /** Whether a real folder holds, or lies in, something that it protects. */
    holdsProtected(folder: string): boolean;
  };

  /**
   * Present for a batch row, a further API token or a workspace created over HTTP, on this machine. It may use no other
   * folders outside its workspace. Only the last of them has a `workspaceId`.
   */
  readonly isolation?: {
    home: string;
    temporaryFolder: string;
    workspaceId?: string;
    /** Paths that commands must not read even if they lie among the system's files, such as a batch's dataset. */
    hidden?: readonly string[];
    /** Whether /proc leaves out other sandboxes' processes and Talaria's. Their arguments may give an answer away. */
    hidesProcesses?: boolean;
    /** Whether a check will run commands among the processes that are left here. */
    hasOuterShells?: boolean;
  };

  /** Absent on the local backend. */
  readonly remote?: {
    /** Whether its commands are isolated from the user's own machines. */
    readonly isContained: boolean;
    /** Stays the same for as long as the config leads to the same files. */
    readonly address: string;
    binds(): readonly Bind[];
    /** Connects, unless that has been done. Rejects with the `ToolError` "unavailable". */
    reach(signal: AbortSignal): Promise<void>;
    /** Where each path leads once every link is followed. */
    realPaths(paths: readonly string[], signal: AbortSignal): Promise<string[]>;
    /** Whether the path exists. A dangling link counts. */
    exists(path: string, signal: AbortSignal): Promise<boolean>;
    /** The absolute paths of the workspace's files whose names match. */
    findFiles(glob: string, signal: AbortSignal): Promise<string[]>;
    /** The start of a file. The policy is not asked. */
    readText(path: string, maxBytes: number, signal: AbortSignal): Promise<string>;
    /** These three are for Talaria's own files there. The policy is not asked. */
    writeFile(path: string, bytes: Uint8Array, signal: AbortSignal): Promise<void>;
    removeFile(path: string): Promise<void>;
    /** Removes a folder's files whose names match, and that were last written more than `days` ago. */
    removeOldFiles(folder: string, glob: string, days: number, signal: AbortSignal): Promise<void>;
  };
}

/** Describes a machine without connecting to it. By default, the backend is the one that the config chooses. */
export type MachineFor = (owner: string, workspace: string, backend?: string) => MachineInfo;
