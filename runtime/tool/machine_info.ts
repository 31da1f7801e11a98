/** A folder of the host, and its path on another machine. */
export interface Bind {
  here: string;
  there: string;
}

/** Where a principal's commands run and its files are, as far as the kernel needs to know. */
export interface MachineInfo {
  readonly backend: string;

  /** Absolute paths on that machine. On a remote backend they are a guess until `reach` has resolved. */
  readonly workspace: string;
  readonly home: string;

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
  };
}

/** Describes a machine without connecting to it. By default, the backend is the one that the config chooses. */
export type MachineFor = (owner: string, workspace: string, backend?: string) => MachineInfo;
