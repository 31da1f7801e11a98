import type { Principal } from "./scope.ts";

export const BACKENDS = ["local", "docker", "ssh", "singularity", "daytona", "modal"] as const;

export type Backend = typeof BACKENDS[number];
export type RemoteBackend = Exclude<Backend, "local">;

/** A folder of this machine, and where another sees it. */
export interface Bind {
  here: string;
  there: string;
}

/** Where a principal's commands run and its files are, as far as the kernel needs to know. */
export interface MachineInfo {
  readonly backend: Backend;

  /** Absolute paths there. On a remote backend they are a guess until `reach` has resolved. */
  readonly workspace: string;
  readonly home: string;

  /** Absent on the local backend. */
  readonly remote?: {
    /** Whether its commands are kept from the user's own machines. */
    readonly isContained: boolean;
    /** Stays the same for as long as the config leads to the same files. */
    readonly address: string;
    binds(): readonly Bind[];
    /** Connects, unless that has been done. Rejects with the `ToolError` "unavailable". */
    reach(signal: AbortSignal): Promise<void>;
    /** Where each path leads once every link is followed. */
    realPaths(paths: readonly string[], signal: AbortSignal): Promise<string[]>;
    /** Whether anything is there, a dangling link included. */
    exists(path: string, signal: AbortSignal): Promise<boolean>;
  };
}

/** A new, empty workspace for one row of a batch. Disposing of it destroys what is in it. */
export interface RowMachine extends AsyncDisposable {
  readonly machine: MachineInfo;
  /** Absent if the workspace is on this machine. */
  write?(path: string, bytes: Uint8Array): Promise<void>;
}

export interface MachineProvider {
  /** By default, on `terminal.backend`. It connects to nothing. */
  machineFor(owner: string, workspace: string, backend?: Backend): MachineInfo;
  /** On the principal's backend. `folder` is the row's own on this machine. */
  rowMachine(principal: Principal, folder: string, image: string | undefined, signal: AbortSignal): Promise<RowMachine>;
}
